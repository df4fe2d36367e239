// Draws Markdown.

import { h } from "./dom.js";
import { parse } from "./markdown.js";

/** @import {Markup} from "./markdown.js" */

/**
 * Returns a function that shows Markdown in an element. As the text grows, the
 * blocks that did not change keep their nodes.
 * @param {HTMLElement} element
 * @returns {(text: string) => void}
 */
export function prose(element) {
  /** @type {string[]} */
  let shown = [];
  return (text) => {
    const blocks = parse(text);
    const prints = blocks.map((block) => JSON.stringify(block));
    let same = 0;
    while (same < prints.length && prints[same] === shown[same]) same++;
    while (element.childNodes[same]) element.lastChild?.remove();
    for (const block of blocks.slice(same)) element.append(draw(block));
    shown = prints;
  };
}

/**
 * @param {Markup} markup
 * @returns {Node | string}
 */
export function draw(markup) {
  if (typeof markup === "string") return markup;
  const element = h(/** @type {keyof HTMLElementTagNameMap} */ (markup.tag), markup.attributes);
  if (element instanceof HTMLAnchorElement) Object.assign(element, { target: "_blank", rel: "noopener noreferrer", title: element.href });
  for (const child of markup.children) element.append(draw(child));
  return element;
}
