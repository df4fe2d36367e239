// A scrolling pane that follows its end until the reader scrolls away from it.

import { h, icon } from "./dom.js";

const NEAR_END = 32;
const NEAR_TOP = 400;

/**
 * @param {HTMLElement} content
 * @param {() => void} onTop Called when the reader nears the top.
 */
export function scrollerView(content, onTop) {
  let following = true;
  let lastTop = 0;
  const pane = h("div", { class: "pane", tabindex: "0", role: "region", "aria-label": "Conversation", scroll }, content);
  const jump = h("button", { class: "round jump", hidden: "", "aria-label": "Go to the latest message", click: follow }, icon("down"));
  const resizes = new ResizeObserver(() => following && follow());
  resizes.observe(pane);
  resizes.observe(content);

  function follow() {
    following = jump.hidden = true;
    pane.scrollTop = pane.scrollHeight;
    lastTop = pane.scrollTop;
  }

  function scroll() {
    // Content may grow between a scroll and its event, so only a move upwards means that the reader left.
    if (pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_END) following = true;
    else if (pane.scrollTop < lastTop) following = false;
    lastTop = pane.scrollTop;
    jump.hidden = following;
    if (lastTop < NEAR_TOP) onTop();
  }

  return {
    node: h("div", { class: "scroller" }, pane, jump),
    follow,
    /**
     * Runs a change that adds content at the top, without moving what is on screen.
     * @param {() => void} change
     */
    keepPlace(change) {
      const fromEnd = pane.scrollHeight - pane.scrollTop;
      change();
      pane.scrollTop = pane.scrollHeight - fromEnd;
    },
    stop: () => resizes.disconnect(),
  };
}
