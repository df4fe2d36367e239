// What a screen reader is told. News is found by comparing states, so it does not matter whether it came live or in a catch-up.

import { h } from "./dom.js";
import { EMPTY_REPLY, isBlank } from "./entries.js";

/** @import {State} from "../client.js" */
/** @import {Approval} from "../core/protocol.js" */
/** @import {Entry} from "../core/transcript.js" */

// After a long absence, only the latest is read out.
const MOST = 5;

/**
 * A live region. It holds its news while the tab is hidden, when none would be read out.
 * @param {"status" | "alert"} role
 */
export function announcer(role) {
  const node = h("div", { class: "unseen announcer", role, "aria-atomic": "false" });
  /** @type {string[]} */
  let waiting = [];
  function flush() {
    if (document.hidden || !waiting.length) return;
    node.append(...waiting.splice(0).map((text) => h("p", {}, text)));
    while (node.children.length > MOST) node.firstChild?.remove();
  }
  document.addEventListener("visibilitychange", flush);
  return {
    node,
    /** @param {string[]} news */
    say(news) {
      waiting = [...waiting, ...news].slice(-MOST);
      flush();
    },
    stop: () => document.removeEventListener("visibilitychange", flush),
  };
}

/** Returns a function that tells what is new in each state. The history that was there at first is not. */
export function chatNews() {
  /** @type {State | undefined} The last one that was online. */
  let known;
  /** @param {State} state */
  return (state) => {
    if (state.status !== "online") return [];
    const before = known;
    known = state;
    const asked = state.approvals.filter(({ call }) => !before?.approvals.some((old) => old.call === call)).map(approvalWords);
    if (!before || before.transcript === state.transcript) return asked;
    // Another epoch counts afresh, so there only the time tells.
    const since = Date.parse(before.transcript.at(-1)?.time ?? "");
    const seen = state.transcript.findLastIndex((entry) => (state.epoch === before.epoch ? entry.seq <= before.seq : Date.parse(entry.time) <= since));
    // A reply that is spoken here is not read out over its own sound.
    const told = state.transcript.slice(seen + 1).filter((entry) => entry.kind !== "message" || state.voice !== "here");
    return [...told.map(entryWords).filter(Boolean), ...asked];
  };
}

/** @param {Entry} entry */
function entryWords(entry) {
  if (entry.kind === "turn") return entry.status === "completed" ? EMPTY_REPLY : (entry.error?.message ?? "");
  if (entry.kind !== "message" || entry.role !== "assistant") return "";
  return isBlank(entry) && !entry.interrupted ? EMPTY_REPLY : entry.text;
}

/** @param {Approval} approval */
const approvalWords = ({ backend, proposal, summary, tool }) => `${backend ? "Waiting for the operator" : proposal ? "Proposal" : "Approval needed"}: ${summary || tool}`;
