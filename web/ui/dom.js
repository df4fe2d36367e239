// Builds DOM nodes. Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. A function among the attributes listens for the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | undefined | ((event: any) => unknown)>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children, leaving out those that are absent.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * Sets an element's text, and leaves it alone if that is what it has.
 * @type {(element: HTMLElement, text: string) => void}
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const ICONS = {
  send: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M8 8h8v8H8zM10 10h4v4h-4zM12 11v2",
  close: "M7 7l10 10M17 7L7 17",
  chevron: "M10 7l5 5-5 5",
  image: "M6 5h12a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM4 16l5-5 7 8M14 16l2.5-2.5L20 17M15.5 9h0",
  menu: "M4 7h16M4 12h16M4 17h10",
  sliders: "M4 8h9M18 8h2M4 16h2M11 16h9M13 8a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0M6 16a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l1.5 2h-15zM10.5 21h3",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.setAttribute("class", `icon ${name}`);
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * Returns a function that keeps parent's children in step with a list. Only an
 * item that is new, or no longer the same object, is drawn; the others keep
 * their nodes, and with them focus, selection and what is unfolded.
 * @template T
 * @param {Element} parent
 * @param {(item: T) => string | number} key
 * @param {(item: T, old?: HTMLElement) => HTMLElement} draw It may update and return the old node.
 * @param {(item: T) => string} [extra] What draw shows that is not in the item. A change in it also has the item drawn.
 * @returns {(items: readonly T[], recheck?: boolean) => void} Set recheck if an extra may have changed.
 */
export function keyed(parent, key, draw, extra = () => "") {
  /** @type {Map<string | number, {item: T, extra: string, node: HTMLElement}>} */
  let rows = new Map();
  /** @type {readonly T[] | undefined} */
  let shown;
  return (items, recheck) => {
    if (items === shown && !recheck) return;
    shown = items;
    const before = rows;
    rows = new Map();
    for (const item of items) {
      const [row, now] = [before.get(key(item)), extra(item)];
      rows.set(key(item), row?.item === item && row.extra === now ? row : { item, extra: now, node: draw(item, row?.node) });
    }
    for (const [id, { node }] of before) if (rows.get(id)?.node !== node) node.remove();
    let next = parent.firstChild;
    for (const { node } of rows.values()) {
      if (node === next) next = node.nextSibling;
      else parent.insertBefore(node, next);
    }
  };
}
