// What the app's dialogs share.

import { fill, h, icon } from "../ui/dom.js";

/** @import {Child} from "../ui/dom.js" */

/** @typedef {(work: () => Promise<unknown>) => Promise<void>} Attempt Runs a request, and shows its failure in the panel. */

const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} time */
export const when = (time) => dateAndTime.format(new Date(time));

/**
 * Opens a modal sheet at one side. It leaves the page when it is closed.
 * @param {string} title
 * @param {"start" | "end"} side
 */
export function openPanel(title, side) {
  const close = () => dialog.close();
  const problem = h("p", { class: "refusal", role: "alert" });
  const heading = h("div", { class: "heading" }, h("h2", {}, title), h("button", { class: "round plain", "aria-label": "Close", click: close }, icon("close")));
  const body = h("div", { class: "sheet", tabindex: "-1" }, heading, problem);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { class: side, "aria-label": title, close: () => dialog.remove(), click: (event) => event.target === dialog && close() }, body);
  document.body.appendChild(dialog).showModal();

  /** @type {Attempt} */
  async function attempt(work) {
    problem.textContent = "";
    try {
      await work();
    } catch (error) {
      problem.textContent = `That did not work: ${/** @type {Error} */ (error).message}`;
    }
    // What had the focus may be gone.
    if (dialog.open && !dialog.contains(document.activeElement)) body.focus();
  }
  return { dialog, body, close, attempt };
}

/**
 * A button for what cannot be undone. The first press asks, and the second acts.
 * @type {(verb: string, what: string, act: () => void) => HTMLElement}
 */
export function confirming(verb, what, act) {
  /** @param {boolean} asking */
  function ask(asking) {
    button.className = asking ? "danger" : "plain";
    button.textContent = asking ? `${verb}?` : verb;
    button.ariaLabel = asking ? `${verb} ${what}? Press again to confirm` : `${verb} ${what}`;
  }
  /** @type {HTMLButtonElement} */
  const button = h("button", { click: () => (button.className === "danger" ? act() : ask(true)), blur: () => ask(false) });
  ask(false);
  return button;
}

/** @type {(name: string, note: string) => Child[]} */
export const label = (name, note) => [h("span", { class: "name", dir: "auto" }, name), h("span", { class: "note" }, note)];

/** @type {(list: HTMLElement, rows: HTMLElement[], none: string) => void} */
export function fillList(list, rows, none) {
  fill(list, ...rows, rows.length === 0 && h("li", { class: "note" }, none));
}
