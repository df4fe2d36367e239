// The box to type in, with its send and stop buttons.

import { h, icon } from "./dom.js";

/** @import {Client, State} from "../client.js" */

/**
 * @param {Client} client
 * @param {() => void} onSend
 */
export function composerView(client, onSend) {
  const box = h("textarea", { rows: "1", dir: "auto", placeholder: "Message", "aria-label": "Message", input: fit, keydown });
  const send = h("button", { class: "round primary", "aria-label": "Send", title: "Send (Enter)", click: () => submit(false) }, icon("send"));
  const stop = h("button", { class: "round", "aria-label": "Stop", title: "Stop (Esc)", click: cancel }, icon("stop"));
  send.disabled = true;

  function fit() {
    send.disabled = !box.value.trim();
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  /** @param {boolean} queue */
  function submit(queue) {
    const text = box.value.trim();
    if (!text) return;
    client.send(text, { queue });
    edit("");
    onSend();
  }

  function cancel() {
    client.cancelTurn();
    box.focus();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    // Enter and Escape belong to an input method while it composes.
    if (event.isComposing) return;
    if (event.key === "Escape" && !stop.hidden) cancel();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    submit(event.altKey);
  }

  /** @param {string} text */
  function edit(text) {
    box.value = text;
    fit();
    box.focus();
  }

  return {
    node: h("div", { class: "composer" }, box, stop, send),
    /**
     * Puts text back in the box, after what is there.
     * @param {string} text
     */
    restore: (text) => edit(box.value ? `${box.value}\n${text}` : text),
    /** @param {State} state */
    update(state) {
      stop.hidden = !state.turn && !state.streaming;
      stop.disabled = state.status !== "online";
    },
  };
}
