// The view inside <uni-cards>.

import { cardKey } from "../core/state.js";
import { Alarm } from "./alarm.js";
import { announcer } from "./announcer.js";
import { countdown } from "./countdown.js";
import { fill, h, icon, keyed } from "./dom.js";
import { Sandbox } from "./sandbox.js";
import { swipeable } from "./swipe.js";

/** @import {Client} from "../client.js" */
/** @import {Card} from "../core/protocol.js" */
/** @import {View} from "./element.js" */

const DISMISS_KEYS = ["Delete", "Backspace", "Escape"];

/** @type {(client: Client, host: HTMLElement) => View} */
export function cardsView(client, host) {
  const stack = h("section", { class: "stack", "aria-label": "Cards", "aria-live": "polite" });
  const alarm = new Alarm();
  const region = announcer("alert");
  /** @type {Map<string, Slot>} Oldest first. A card that has ended keeps its slot until its script has had its say. */
  const slots = new Map();
  const place = keyed(stack, (/** @type {Slot} */ slot) => cardKey(slot.card), (slot) => slot.node);
  /** @type {readonly Card[] | undefined} */
  let shown;

  function arrange() {
    // Alarms come first, so that what rings is in sight; then the newest.
    place([...slots.values()].reverse().sort((a, b) => Number(!!b.card.alarm) - Number(!!a.card.alarm)));
    host.toggleAttribute("empty", slots.size === 0);
  }

  /** @type {(key: string, slot: Slot, reason: string) => Promise<void>} */
  async function retire(key, slot, reason) {
    slot.ended = true;
    if (slot.sandbox) await slot.sandbox.leave(reason);
    if (!slot.ended || slots.get(key) !== slot) return; // pushed afresh meanwhile
    slot.sandbox?.close();
    slots.delete(key);
    arrange();
  }

  const scheme = matchMedia("(prefers-color-scheme: dark)");
  scheme.onchange = () => slots.forEach((slot) => slot.sandbox?.sendTheme());

  return {
    nodes: [stack, region.node],
    // Not deferred to a frame: a hidden tab gets none, and must still ring.
    update({ cards, dismissing, dismissed }) {
      if (cards === shown) return;
      const rang = new Set(shown?.filter((card) => card.alarm).map(alarmWords));
      region.say(cards.filter((card) => card.alarm).map(alarmWords).filter((words) => !rang.has(words)));
      shown = cards;
      const live = new Map(cards.map((card) => [cardKey(card), card]));
      for (const [key, card] of live) {
        const slot = slots.get(key) ?? new Slot(client, card);
        slots.set(key, slot);
        if (slot.card !== card || slot.ended) slot.show(card);
      }
      for (const [key, slot] of slots) {
        if (live.has(key) || slot.ended) continue;
        const told = dismissed && cardKey(dismissed) === key ? dismissed.reason : "server";
        void retire(key, slot, dismissing.includes(slot.card) ? "user" : told);
      }
      arrange();
      alarm.set(cards.some((card) => card.alarm));
    },
    stop() {
      alarm.set(false);
      region.stop();
      scheme.onchange = null;
      for (const slot of slots.values()) slot.sandbox?.close();
      slots.clear();
    },
  };
}

/** @param {Card} card */
const alarmWords = ({ title, fallback, message = fallback }) => ["Alarm", title, message].filter(Boolean).join(": ");

/** One card's place in the stack: its body, and the ways to dismiss it. */
class Slot {
  #client;
  #body = h("div", { class: "body" });
  #dismiss = async () => {
    const neighbour = this.node.nextElementSibling ?? this.node.previousElementSibling;
    if (this.node.contains(/** @type {ShadowRoot} */ (this.node.getRootNode()).activeElement)) neighbour?.querySelector("button")?.focus({ preventScroll: true });
    // The script goes first, so that what it sends still finds the card.
    if (this.sandbox) await this.sandbox.leave("user");
    this.#client.dismissCard(this.card);
  };
  #close = h("button", { class: "round plain", title: "Dismiss (Delete)", click: this.#dismiss }, icon("close"));
  // Focus moves to the next card, so a held key would clear them all.
  #keydown = (/** @type {KeyboardEvent} */ event) => DISMISS_KEYS.includes(event.key) && !event.repeat && this.#dismiss();
  node = h("article", { class: "card", tabindex: "-1", keydown: this.#keydown }, this.#body, this.#close);
  #pointer = swipeable(this.node, this.#dismiss);
  /** @type {Sandbox | undefined} */
  sandbox;
  ended = false;

  /**
   * @param {Client} client
   * @param {Card} card
   */
  constructor(client, card) {
    this.#client = client;
    this.card = card;
    this.show(card);
  }

  /** @param {Card} card */
  show(card) {
    const name = card.title || (card.message || card.fallback)?.slice(0, 60) || "card";
    this.card = card;
    this.ended = false;
    this.node.classList.toggle("alarm", !!card.alarm);
    this.node.classList.toggle("html", !!card.html);
    this.node.setAttribute("aria-label", card.alarm ? `Alarm: ${name}` : name);
    this.#close.setAttribute("aria-label", `Dismiss ${name}`);
    if (!card.html) {
      this.sandbox?.close();
      this.sandbox = undefined;
      fill(this.#body, ...textCard(card));
      return;
    }
    if (!this.sandbox) {
      this.sandbox = new Sandbox(this.#client, card, { dismiss: this.#dismiss, pointer: this.#pointer });
      fill(this.#body, this.sandbox.node);
    }
    this.sandbox.show(card, name);
  }
}

/** @param {Card} card */
function textCard({ title, fallback, message = fallback, footer, image, alarm, countdown: until }) {
  return [
    (title || alarm) && h("h2", { dir: "auto" }, alarm && icon("bell"), title || "Alarm"),
    until && countdown(until),
    message && h("p", { dir: "auto" }, message),
    // Any other address would tell a stranger's server who is looking.
    image && /^data:image\//i.test(image) && h("img", { src: image, alt: "", draggable: "false" }),
    footer && h("p", { class: "note", dir: "auto" }, footer),
  ];
}
