// The inner frame of an HTML card: its shadow root, its theme and uni.card.
// The card's script shares this frame, so the page trusts nothing that is sent from here.

import { stringifyJSON } from "../core/json.js";

const BASE_STYLE = `
  * { box-sizing: border-box; }
  h1, h2, h3 { margin: 0 0 0.25em; font-size: 1em; font-weight: 600; }
  p { margin: 0.25em 0; }
  a { color: var(--uni-accent); }
  img, video { max-width: 100%; }
  button, input, select, textarea { font: inherit; }
  button { min-height: 2.5em; padding: 0.3em 1.1em; border: 1px solid var(--uni-line); border-radius: 1.4em; background: var(--uni-surface); color: inherit; font-size: 0.9em; font-weight: 500; cursor: pointer; }
  :focus-visible { outline: 2px solid var(--uni-accent); outline-offset: 2px; }`;
const MAX_ACTION = 16_384;

const nonce = document.scripts[0].nonce;
const html = document.documentElement;
const host = document.body.appendChild(document.createElement("div"));
const root = host.attachShadow({ mode: "open" });
const style = new CSSStyleSheet();
root.adoptedStyleSheets = [style];
html.style.cssText = "color: var(--uni-text); accent-color: var(--uni-accent); line-height: 1.55; overflow-wrap: anywhere; touch-action: pan-y pinch-zoom; scrollbar-width: thin";
document.body.style.cssText = "display: flow-root; margin: 0; padding: 0.85em 1.1em";

/** @type {MessagePort} */
let port;
/** @type {((reason: string) => unknown)[]} */
const farewells = [];

const card = {
  element: root,
  dismiss: () => port.postMessage({ type: "dismiss" }),
  /** @param {(reason: string) => unknown} farewell */
  onDismiss: (farewell) => void farewells.push(farewell),
  /** @type {(action: string, data?: unknown) => void} */
  send(action, data) {
    if (typeof action !== "string" || !action) throw new TypeError("uni.card.send needs an action's name.");
    const json = stringifyJSON({ action, data });
    if (json.length > MAX_ACTION) throw new RangeError(`uni.card.send takes at most ${MAX_ACTION} characters of JSON.`);
    port.postMessage({ type: "action", json });
  },
  /** @param {string | URL} url */
  open: (url) => port.postMessage({ type: "open", url: String(url) }),
};
Object.assign(window, { uni: { card } });

// A frame that has not been given its width yet would measure one letter a line.
const measure = () => innerWidth && port.postMessage({ type: "size", height: Math.ceil(document.body.getBoundingClientRect().height) });

/** @param {{html: string, css?: string, script?: string}} content */
function show({ html, css = "", script }) {
  const template = document.createElement("template");
  template.innerHTML = html;
  // These can open connections or documents that a content policy does not see.
  for (const element of template.content.querySelectorAll("link, meta, base, iframe, object, embed")) element.remove();
  style.replaceSync(BASE_STYLE + css);
  root.replaceChildren(template.content);
  if (script) document.head.append(Object.assign(document.createElement("script"), { nonce, type: "module", text: script }));
  measure();
}

/** @param {MessageEvent} event */
async function receive({ data }) {
  if (data.type === "theme") for (const [name, value] of Object.entries(data.properties)) html.style.setProperty(name, value);
  if (data.type === "show") show(data);
  if (data.type !== "leave") return;
  await Promise.all(farewells.splice(0).map((farewell) => Promise.resolve(data.reason).then(farewell).catch(reportError)));
  port.postMessage({ type: "left" });
}

/** @type {(event: Event, selector: string) => Element | undefined} */
const within = (event, selector) => event.composedPath().filter((node) => node instanceof Element).find((element) => element.matches(selector));
/** @param {Event} event */
const taken = (event) => event.defaultPrevented || within(event, "input, textarea, select, [contenteditable], video, audio");

/** @param {MouseEvent} event */
function followLink(event) {
  const link = within(event, "a, area");
  if (!link || event.defaultPrevented || event.button > 1) return;
  event.preventDefault();
  card.open(link.getAttribute("href") ?? "");
}

/** @param {PointerEvent} event */
function forwardPointer(event) {
  const { type, pointerId, isPrimary, button, buttons, screenX } = event;
  if (type === "pointerdown" ? taken(event) : type === "pointermove" && !buttons) return;
  port.postMessage({ type: "pointer", event: { type, pointerId, isPrimary, button, buttons, screenX } });
}

addEventListener("message", ({ source, ports }) => {
  if (source !== parent) return;
  port = ports[0];
  port.onmessage = receive;
  new ResizeObserver(measure).observe(document.body);
  addEventListener("click", followLink);
  addEventListener("auxclick", followLink);
  addEventListener("dragstart", (event) => within(event, "[draggable=true]") || event.preventDefault());
  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) addEventListener(type, forwardPointer);
  addEventListener("keydown", (event) => {
    if (!event.repeat && !taken(event) && ["Delete", "Backspace", "Escape"].includes(event.key)) card.dismiss();
  });
});
