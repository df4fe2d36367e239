// The view inside <uni-cards>.

import { cardKey } from "../core/state.js";
import { Alarm } from "./alarm.js";
import { countdown } from "./countdown.js";
import { fill, h, icon, keyed } from "./dom.js";
import { swipeable } from "./swipe.js";

/** @import {Client} from "../client.js" */
/** @import {Card} from "../core/protocol.js" */
/** @import {View} from "./element.js" */

const DISMISS_KEYS = ["Delete", "Backspace", "Escape"];

/** @type {(client: Client, host: HTMLElement) => View} */
export function cardsView(client, host) {
  const stack = h("section", { class: "stack", "aria-label": "Cards", "aria-live": "polite" });
  const alarm = new Alarm();
  const show = keyed(stack, cardKey, (/** @type {Card} */ card, old) => {
    const node = old ?? frame(() => client.dismissCard(card));
    const name = card.title || card.message?.slice(0, 60) || "card";
    node.classList.toggle("alarm", !!card.alarm);
    node.setAttribute("aria-label", card.alarm ? `Alarm: ${name}` : name);
    node.children[1].setAttribute("aria-label", `Dismiss ${name}`);
    fill(node.children[0], ...textCard(card));
    return node;
  });

  /** @type {readonly Card[] | undefined} */
  let shown;
  return {
    nodes: [stack],
    // Not deferred to a frame: a hidden tab gets none, and must still ring.
    update({ cards }) {
      if (cards === shown) return;
      shown = cards;
      // Alarms come first, so that what rings is in sight; then the newest.
      show(cards.toReversed().sort((a, b) => Number(!!b.alarm) - Number(!!a.alarm)));
      host.toggleAttribute("empty", cards.length === 0);
      alarm.set(cards.some((card) => card.alarm));
    },
    stop: () => alarm.set(false),
  };
}

/**
 * What every card has, whatever its body: the ways to dismiss it.
 * @param {() => void} onDismiss
 */
function frame(onDismiss) {
  const close = h("button", { class: "round plain", title: "Dismiss (Delete)", click: dismiss }, icon("close"));
  const node = h("article", { class: "card", tabindex: "-1", keydown }, h("div", { class: "body" }), close);
  swipeable(node, dismiss);

  function dismiss() {
    const neighbour = node.nextElementSibling ?? node.previousElementSibling;
    if (node.matches(":focus-within")) neighbour?.querySelector("button")?.focus({ preventScroll: true });
    onDismiss();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    // Focus moves to the next card, so a held key would clear them all.
    if (DISMISS_KEYS.includes(event.key) && !event.repeat) dismiss();
  }
  return node;
}

/** @param {Card} card */
function textCard({ title, message, footer, image, alarm, countdown: until }) {
  return [
    (title || alarm) && h("h2", { dir: "auto" }, alarm && icon("bell"), title || "Alarm"),
    until && countdown(until),
    message && h("p", { dir: "auto" }, message),
    // Any other address would tell a stranger's server who is looking.
    image && /^data:image\//i.test(image) && h("img", { src: image, alt: "", draggable: "false" }),
    footer && h("p", { class: "note", dir: "auto" }, footer),
  ];
}
