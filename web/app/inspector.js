// The live event stream, and how long each turn took as this device saw it.

import { stringifyJSON } from "../core/json.js";
import { fill, h, keyed } from "../ui/dom.js";

/** @import {Client} from "../client.js" */
/** @import {GatewayEvent} from "../core/protocol.js" */

/** @typedef {{id: number, at: Date, type: string, json: string}} Line */
/** @typedef {{id: number, began: number, first?: number, total?: number, calls: number, tokens?: string, status: string}} Turn */

const MAX_LINES = 200;
const MAX_TURNS = 20;
const MAX_STRING = 500;
const MAX_JSON = 4000;

const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23" });

/** @type {(text: string, most: number) => string} */
const cut = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/** @param {number} [ms] */
const duration = (ms) => (ms === undefined ? "–" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/**
 * Records from now on, and draws in the element only while that is shown.
 * @param {HTMLElement} element
 * @param {Client} client
 */
export function inspect(element, client) {
  /** @type {Line[]} Newest first, as are the turns. */
  let lines = [];
  /** @type {Turn[]} */
  let turns = [];
  let count = 0;
  let frame = 0;

  const [rows, stream] = [h("tbody"), h("div", { class: "events" })];
  const head = h("thead", {}, h("tr", {}, ...["Turn", "First text", "Total", "Calls", "Tokens in/out"].map((name) => h("th", { scope: "col" }, name))));
  fill(element, h("h2", {}, "Turns"), h("table", {}, head, rows), h("h2", {}, "Events"), stream);
  const showTurns = keyed(rows, (/** @type {Turn} */ turn) => turn.id, drawTurn);
  const showLines = keyed(stream, (/** @type {Line} */ line) => line.id, drawLine);

  function draw() {
    frame = 0;
    showTurns(turns);
    showLines(lines);
  }

  /** @param {GatewayEvent} event */
  function time(event) {
    const now = performance.now();
    if (event.type === "turn.started") turns = [{ id: count, began: now, calls: 0, status: "running" }, ...turns.slice(0, MAX_TURNS - 1)];
    const [turn] = turns;
    if (turn?.status !== "running") return;
    /** @param {Partial<Turn>} change */
    const amend = (change) => (turns = turns.with(0, { ...turn, ...change }));
    // A turn's end may come while catching up, at a time that says nothing of the turn.
    if (event.type === "ready") amend({ status: "not seen" });
    if (event.type === "text.delta" && turn.first === undefined) amend({ first: now - turn.began });
    if (event.type === "call.requested") amend({ calls: turn.calls + 1 });
    if (event.type === "turn.done") amend({ total: now - turn.began, status: event.status, tokens: event.usage && `${event.usage.input_tokens}/${event.usage.output_tokens}` });
  }

  client.onEvent((event) => {
    const json = stringifyJSON(event, (_, value) => (typeof value === "string" ? cut(value, MAX_STRING) : value), 2);
    lines = [{ id: ++count, at: new Date(), type: event.type, json: cut(json, MAX_JSON) }, ...lines.slice(0, MAX_LINES - 1)];
    if (event.type === "ready" || client.getSnapshot().status === "online") time(event);
    if (!element.hidden) frame ||= requestAnimationFrame(draw);
  });
  return draw;
}

/** @param {Turn} turn */
function drawTurn({ status, first, total, calls, tokens = "–" }) {
  return h("tr", {}, ...[status, duration(first), duration(total), String(calls), tokens].map((text) => h("td", {}, text)));
}

/** @param {Line} line */
function drawLine({ at, type, json }) {
  return h("details", {}, h("summary", {}, h("time", {}, clock.format(at)), " ", h("code", {}, type)), h("pre", {}, json));
}
