// The microphone's button, and the bar that shows while the voice is in use.

import { Microphone } from "../audio/microphone.js";
import { fill, h, icon, write } from "./dom.js";

/** @import {Client, State} from "../client.js" */

const MODE = "push-to-talk";
const HOLD_KEYS = [" ", "Enter"];

/**
 * @param {Client} client
 * @param {HTMLElement} host Its attribute holds the mode.
 */
export function voiceView(client, host) {
  /** @type {"off" | "opening" | "on"} */
  let phase = "off";
  const microphone = new Microphone(client, { pushToTalk: host.hasAttribute(MODE), onLevel, onClose: closed });
  const button = h("button", { class: "round plain", "aria-label": "Microphone", title: "Microphone", click: toggle }, icon("microphone"));
  const meter = h("i");
  const level = h("span", { class: "level", "aria-hidden": "true" }, meter);
  // Not a live region: a screen reader would talk into the microphone.
  const status = h("span", { class: "grow" });
  const mode = h("button", { class: "mode", click: () => host.toggleAttribute(MODE) });
  const move = h("button", { click: toggle }, "Move it here");
  const hold = h("button", { class: "hold", "aria-pressed": "false", pointerdown, keydown, contextmenu: (event) => event.preventDefault() }, "Hold to talk");
  const bar = h("div", { class: "row voice" }, level, status, mode, move, hold);
  const problem = h("div", { role: "alert" });

  // However a press ends, the microphone must not be left sending.
  for (const type of ["pointerup", "pointercancel", "blur"]) hold.addEventListener(type, () => talk(false));
  hold.addEventListener("keyup", ({ key }) => HOLD_KEYS.includes(key) && talk(false));

  const observer = new MutationObserver(() => {
    talk(false);
    microphone.pushToTalk = host.hasAttribute(MODE);
    update();
  });
  observer.observe(host, { attributeFilter: [MODE] });

  /** @param {number} loudness */
  function onLevel(loudness) {
    meter.style.scale = `${loudness.toFixed(2)} 1`;
  }

  async function toggle() {
    if (phase !== "off") return microphone.close();
    fill(problem);
    phase = "opening";
    button.focus();
    update();
    await microphone.open().catch(closed);
  }

  /** @param {Error} [error] */
  function closed(error) {
    phase = "off";
    talk(false);
    onLevel(0);
    const close = h("button", { class: "round plain", "aria-label": "Close", click: () => (fill(problem), button.focus()) }, icon("close"));
    fill(problem, error && h("div", { class: "row problem" }, h("span", { class: "grow" }, error.message), close));
    update();
  }

  /** @param {PointerEvent} event */
  function pointerdown(event) {
    if (event.button !== 0) return;
    hold.setPointerCapture(event.pointerId);
    talk(true);
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (HOLD_KEYS.includes(event.key) && !event.repeat) talk(true);
  }

  /** @param {boolean} pressed */
  function talk(pressed) {
    hold.ariaPressed = String(pressed);
    if (pressed) microphone.press();
    else microphone.release();
    update();
  }

  /** @param {State} state */
  function describe({ status, speaking, unheard }) {
    if (phase === "off") return "The voice is on another device.";
    if (status !== "online") return "Paused while offline";
    if (phase === "opening") return "Waiting for the microphone…";
    if (speaking) return "Speaking";
    const doing = !microphone.pushToTalk || hold.ariaPressed === "true" ? "Listening" : "Muted";
    return unheard ? `${doing} · no words were heard` : doing;
  }

  function update(state = client.getSnapshot()) {
    const opened = phase === "opening" && state.voice === "here";
    if (opened) phase = "on";
    const off = phase === "off";
    button.hidden = !state.canSpeak && off;
    button.ariaPressed = String(!off);
    bar.hidden = off && (state.voice !== "elsewhere" || !state.canSpeak);
    level.hidden = mode.hidden = off;
    move.hidden = !off;
    hold.hidden = phase !== "on" || !microphone.pushToTalk;
    write(status, describe(state));
    write(mode, microphone.pushToTalk ? "Use open microphone" : "Use push to talk");
    if (opened && !hold.hidden && button.matches(":focus")) hold.focus();
  }

  return {
    node: h("div", {}, problem, bar),
    button,
    update,
    stop() {
      observer.disconnect();
      microphone.close();
    },
  };
}
