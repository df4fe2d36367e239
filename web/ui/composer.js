// The box to type in, with its attach, send and stop buttons.

import { attachmentsView } from "./attachments.js";
import { h, icon } from "./dom.js";

/** @import {Client, State} from "../client.js" */
/** @import {Block} from "../core/protocol.js" */

const PAUSE_MS = 600;

/**
 * @param {Client} client
 * @param {HTMLElement} host
 * @param {HTMLElement} microphone The button.
 * @param {() => void} onSend
 */
export function composerView(client, host, microphone, onSend) {
  const box = h("textarea", { rows: "1", dir: "auto", placeholder: "Message", "aria-label": "Message", input: typed, keydown, paste });
  const attachments = attachmentsView(() => edit(box.value));
  const picker = h("input", { type: "file", accept: "image/*", multiple: "", hidden: "", change: pick });
  const attach = h("button", { class: "round plain", "aria-label": "Attach images", title: "Attach images", click: () => picker.click() }, icon("image"));
  const node = h("div", { class: "composer" });
  const send = h("button", { class: "round primary", "aria-label": "Send", title: "Send (Enter)", click: () => submit(false) }, icon("send"));
  const stop = h("button", { class: "round", "aria-label": "Stop", title: "Stop (Esc)", click: cancel }, icon("stop"));
  send.disabled = true;
  node.append(attachments.node, picker, attach, box, stop, microphone, send);

  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let pause;

  function typed() {
    fit();
    clearTimeout(pause);
    pause = setTimeout(draft, PAUSE_MS);
  }

  // The gateway drafts only text, and only while no turn runs.
  function draft() {
    if (host.hasAttribute("drafts") && !client.getSnapshot().turn) client.draft(attachments.count() ? "" : box.value.trim());
  }

  function pick() {
    attachments.add(picker.files ?? []);
    picker.value = "";
  }

  /** @param {ClipboardEvent} event */
  function paste(event) {
    const data = event.clipboardData;
    // Office programs put a picture of copied text beside the text.
    if (!data?.files.length || (data.types.includes("text/html") && data.getData("text/plain"))) return;
    event.preventDefault();
    attachments.add(data.files);
  }

  /** @param {DragEvent} event */
  function drag(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    node.classList.toggle("target", event.type === "dragover");
    if (event.type === "drop") attachments.add(event.dataTransfer.files);
  }

  function fit() {
    send.disabled = !box.value.trim() && !attachments.count();
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  /** @param {boolean} queue */
  async function submit(queue) {
    const content = await attachments.take();
    const text = box.value.trim();
    if (!text && !content.length) return;
    client.send(text, { queue, content: content.length ? content : undefined });
    edit("");
    onSend();
  }

  function cancel() {
    client.cancelTurn();
    // Someone who is talking does not want a phone's keyboard to open.
    (client.getSnapshot().voice === "here" && !box.matches(":focus") ? microphone : box).focus();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    // Enter and Escape belong to an input method while it composes.
    if (event.isComposing) return;
    if (event.key === "Escape" && !stop.hidden) cancel();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    void submit(event.altKey);
  }

  /** @param {string} text */
  function edit(text) {
    clearTimeout(pause);
    box.value = text;
    fit();
    box.focus();
  }

  return {
    node,
    stop: () => clearTimeout(pause),
    /** @param {HTMLElement} target */
    acceptDrops(target) {
      for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) target.addEventListener(type, drag);
    },
    /**
     * Puts a message back in the box, after what is there.
     * @param {string} text
     * @param {Block[]} [content]
     */
    restore(text, content = []) {
      attachments.restore(content);
      edit(box.value ? `${box.value}\n${text}` : text);
    },
    /** @param {State} state */
    update(state) {
      stop.hidden = !state.turn && !state.streaming && !state.speaking;
      stop.disabled = state.status !== "online";
    },
  };
}
