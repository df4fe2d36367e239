// What this browser remembers of the user's choices. Each is an attribute of <uni-chat>, and off at first.

import { h } from "../ui/dom.js";
import { label } from "./panel.js";
import { store, stored } from "./storage.js";

const PREFERENCES = [
  { attribute: "drafts", name: "Answer sooner", note: "Sends what you type to the assistant when you pause, before you press Send. It uses more tokens." },
  { attribute: "push-to-talk", name: "Push to talk", note: "The microphone sends only while you hold a button.", voice: true },
];

/** @param {string} attribute */
const key = (attribute) => `unirealtime.${attribute}`;

/**
 * Keeps the element's attributes and the browser's storage in step, across tabs too.
 * @param {HTMLElement} chat
 */
export function keepPreferences(chat) {
  for (const { attribute } of PREFERENCES) {
    const load = () => chat.toggleAttribute(attribute, stored(key(attribute)) === "true");
    load();
    addEventListener("storage", load);
    new MutationObserver(() => store(key(attribute), String(chat.hasAttribute(attribute)))).observe(chat, { attributeFilter: [attribute] });
  }
}

/** @type {(chat: HTMLElement, canSpeak: boolean) => HTMLElement[]} */
export function preferenceRows(chat, canSpeak) {
  return PREFERENCES.filter(({ voice }) => canSpeak || !voice).map(({ attribute, name, note }) => {
    const box = h("input", { type: "checkbox", role: "switch", change: (event) => chat.toggleAttribute(attribute, event.target.checked) });
    box.checked = chat.hasAttribute(attribute);
    return h("li", {}, h("label", {}, h("span", { class: "label" }, ...label(name, note)), box));
  });
}
