// <uni-countdown until="…"> shows the time left. It has a timer only while it is in the page.

import { h } from "./dom.js";

/** @param {number} seconds */
function clock(seconds) {
  const two = (/** @type {number} */ n) => String(Math.floor(n)).padStart(2, "0");
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const rest = `${two(minutes)}:${two(seconds % 60)}`;
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${two(hours % 24)}:${rest}`;
  return hours ? `${hours}:${rest}` : `${minutes}:${two(seconds % 60)}`;
}

class Countdown extends HTMLElement {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  connectedCallback() {
    const left = Math.max(Date.parse(this.getAttribute("until") ?? "") - Date.now(), 0) || 0;
    this.textContent = clock(Math.ceil(left / 1000));
    // Ticks fall on the deadline's own seconds, so that every device changes together.
    if (left) this.#timer = setTimeout(() => this.connectedCallback(), left % 1000 || 1000);
  }

  disconnectedCallback() {
    clearTimeout(this.#timer);
  }
}

customElements.define("uni-countdown", Countdown);

/** @param {string} until */
export const countdown = (until) => h(/** @type {"span"} */ ("uni-countdown"), { until, role: "timer", "aria-live": "off" });
