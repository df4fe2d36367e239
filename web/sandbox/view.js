// The MCP Apps view: JSON-RPC with the host on one side, and on the other a port to each card's sandbox.
// Cards are in frames of their own, so only this script speaks to the host.

import { PALETTE } from "../ui/palette.js";

/** @type {Record<string, string>} The host's variable for each colour of the palette. */
const HOST_COLOURS = {
  page: "background-secondary",
  surface: "background-primary",
  text: "text-primary",
  muted: "text-secondary",
  line: "border-primary",
  accent: "text-info",
  "on-accent": "text-inverse",
  warning: "text-warning",
  danger: "text-danger",
};
const FAREWELL_MS = 500;
const ASK_EVERY_MS = 1000;
const MAX_ACTION = 16_384;

const template = /** @type {HTMLTemplateElement} */ (document.querySelector("template"));
/** @type {{theme?: string, styles?: {variables?: Record<string, string>}}} */
const context = {};
/** @type {Map<MessagePort, (reason: string) => Promise<void>>} Each live card, and how to end it. */
const cards = new Map();
let requests = 0;
let askedAt = -Infinity;

/** @param {object} message */
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/**
 * Asks the host to act for a card, but only just after the user has clicked or typed.
 * @type {(method: string, params: object) => void}
 */
function ask(method, params) {
  if (!navigator.userActivation.isActive || performance.now() - askedAt < ASK_EVERY_MS) return console.warn("uni.card: dropped, as it followed no click or came too soon.");
  askedAt = performance.now();
  post({ id: ++requests, method, params });
}

function sendTheme() {
  const scheme = context.theme === "dark" ? "dark" : "light";
  const variables = context.styles?.variables ?? {};
  const colours = Object.entries(PALETTE).map(([name, ours]) => [`--uni-${name}`, variables[`--color-${HOST_COLOURS[name]}`] ?? ours]);
  const properties = { ...Object.fromEntries(colours), "color-scheme": scheme, "font-family": variables["--font-sans"] ?? "system-ui, sans-serif" };
  document.documentElement.style.colorScheme = scheme;
  for (const port of cards.keys()) port.postMessage({ type: "theme", scheme, properties });
}

/** @param {{html?: string, css?: string, script?: string, fallback?: string}} card */
function show({ html, css, script, fallback = "" }) {
  // The words stay until the card has a size, and so also where frames are not allowed.
  const words = document.body.appendChild(Object.assign(document.createElement("p"), { textContent: fallback, dir: "auto" }));
  const frame = /** @type {HTMLIFrameElement} */ (template.content.children[0].cloneNode());
  const { port1: port, port2 } = new MessageChannel();
  let left = () => {};

  /** @param {string} reason */
  async function leave(reason) {
    port.postMessage({ type: "leave", reason });
    await new Promise((resolve) => setTimeout((left = () => resolve(null)), FAREWELL_MS));
    cards.delete(port);
    port.close();
    frame.remove();
    words.remove();
  }

  cards.set(port, leave);
  port.onmessage = ({ data }) => {
    switch (data?.type) {
      case "size":
        frame.style.height = `${Number(data.height)}px`;
        words.hidden = data.height > 0;
        return;
      case "dismiss":
        return void leave("user");
      case "left":
        return left();
      case "action":
        return ask("ui/message", { role: "user", content: [{ type: "text", text: `On the card, I chose: ${String(data.json).slice(0, MAX_ACTION)}` }] });
      case "open": // the sandbox has checked the origin
        return ask("ui/open-link", { url: data.url });
    }
  };
  sendTheme();
  port.postMessage({ type: "show", html, css, script });
  frame.onload = () => frame.contentWindow?.postMessage(null, "*", [port2]);
  if (html) document.body.append(frame);
}

/** @param {string} reason */
const clear = (reason) => Promise.all([...cards.values()].map((leave) => leave(reason)));

function start() {
  post({ method: "ui/notifications/initialized", params: {} });
  const measure = () => post({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
  new ResizeObserver(measure).observe(document.body);
  measure();
}

addEventListener("message", async ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params, result } = data;
  switch (method) {
    case undefined:
      if (id !== 0 || !result) return;
      Object.assign(context, result.hostContext);
      return start();
    case "ui/notifications/host-context-changed":
      Object.assign(context, params);
      return sendTheme();
    case "ui/notifications/tool-result":
      await clear("server");
      return params._meta?.["unirealtime/cards"]?.forEach(show);
    case "ui/resource-teardown":
      await clear("server");
      return post({ id, result: {} });
    case "ping":
      return post({ id, result: {} });
    default:
      if (id !== undefined) post({ id, error: { code: -32601, message: "The view has no such method." } });
  }
});
post({ id: 0, method: "ui/initialize", params: { protocolVersion: "2026-01-26", appInfo: { name: "unirealtime card", version: "1" }, appCapabilities: {} } });
