// The page's side of an HTML card. The frames themselves are in ../sandbox, and come from the gateway.

import { parseJSON } from "../core/json.js";
import { h } from "./dom.js";
import { PALETTE } from "./palette.js";

/** @import {Client} from "../client.js" */
/** @import {Card} from "../core/protocol.js" */
/** @import {Pointer} from "./swipe.js" */

const FAREWELL_MS = 500;
// The gateway closes a socket that floods it, and the socket is the whole page's.
const MAX_ACTION = 16_384;
const ACTIONS_A_SECOND = 10;

export class Sandbox {
  #frame = h("iframe", { sandbox: "allow-scripts", referrerpolicy: "no-referrer", load: () => this.#connect() });
  // It shows until the card has a size, and so also where the frame is not allowed.
  #fallback = h("p", { class: "fallback", dir: "auto" });
  node = h("div", { class: "sandbox" }, this.#frame, this.#fallback);

  #client;
  #card;
  #controls;
  /** @type {MessagePort | undefined} */
  #port;
  /** @type {Promise<void> | undefined} */
  #leaving;
  #left = () => {};
  #sent = { second: 0, count: 0 };

  /**
   * @param {Client} client
   * @param {Card} card
   * @param {{dismiss: () => void, pointer: (event: Pointer) => void}} controls
   */
  constructor(client, card, controls) {
    this.#client = client;
    this.#card = card;
    this.#controls = controls;
    this.#frame.src = new URL("card.html", client.url).href;
  }

  /**
   * Shows a version of the card. One with the same content, as after a reconnect, keeps its script's state.
   * @type {(card: Card, name: string) => void}
   */
  show(card, name) {
    const same = card.html === this.#card.html && card.css === this.#card.css && card.script === this.#card.script;
    this.#card = card;
    this.#frame.title = name;
    this.#fallback.textContent = card.fallback ?? "";
    if (!same || this.#leaving) this.#sendCard();
    this.#leaving = undefined;
  }

  /**
   * Runs the card's onDismiss functions, once, and waits a moment for them.
   * @param {string} reason
   */
  leave(reason) {
    return (this.#leaving ??= new Promise((resolve) => {
      this.#left = resolve;
      if (!this.#port || !this.#card.script) return resolve();
      this.#port.postMessage({ type: "leave", reason });
      setTimeout(resolve, FAREWELL_MS);
    }));
  }

  sendTheme() {
    const style = getComputedStyle(this.#frame);
    // The frame's own colour is set only to tell which scheme is in use.
    const scheme = style.color === "rgb(0, 0, 0)" ? "light" : "dark";
    const colours = Object.fromEntries(Object.keys(PALETTE).map((name) => [`--uni-${name}`, style.getPropertyValue(`--${name}`)]));
    const properties = { ...colours, "color-scheme": scheme, "font-family": style.fontFamily, "font-size": style.fontSize };
    this.#port?.postMessage({ type: "theme", scheme, properties });
  }

  close() {
    this.#port?.close();
  }

  // A frame loads again whenever it is moved in the page.
  #connect() {
    const { port1, port2 } = new MessageChannel();
    this.close();
    this.#port = port1;
    port1.onmessage = ({ data }) => this.#receive(Object(data));
    this.#frame.contentWindow?.postMessage(null, "*", [port2]);
    this.sendTheme();
    this.#sendCard();
  }

  #sendCard() {
    const { html, css, script } = this.#card;
    this.#port?.postMessage({ type: "show", html, css, script });
  }

  /** @param {Record<string, any>} message It never names a card: the port does. */
  #receive(message) {
    switch (message.type) {
      case "size":
        this.#frame.style.height = `${Number(message.height)}px`;
        this.#fallback.hidden = message.height > 0;
        return;
      case "theme":
        return this.sendTheme();
      case "pointer":
        return this.#controls.pointer(Object(message.event));
      case "dismiss":
        return this.#controls.dismiss();
      case "left":
        return this.#left();
      case "action":
        return this.#act(String(message.json));
      case "open":
        // The outer frame has checked the origin.
        if (navigator.userActivation.isActive) open(message.url, "_blank", "noopener,noreferrer");
    }
  }

  /** @param {string} json */
  #act(json) {
    // The gateway would refuse the action of a card that has ended.
    if (!this.#client.getSnapshot().cards.includes(this.#card)) return;
    const second = Math.floor(performance.now() / 1000);
    if (second !== this.#sent.second) this.#sent = { second, count: 0 };
    if (++this.#sent.count > ACTIONS_A_SECOND || json.length > MAX_ACTION) return console.warn("uni.card.send: dropped, as it was too soon or too large.");
    const { action, data } = parseJSON(json);
    this.#client.sendCardAction(this.#card, action, data);
  }
}
