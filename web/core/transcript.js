// Folds a session's facts into the entries that a reader sees.

/** @import {Block, CallOutcome, Decision, Fact, Failure, TurnOutcome} from "./protocol.js" */

/**
 * @typedef {object} MessageEntry
 * @property {"message"} kind
 * @property {number} seq
 * @property {string} time
 * @property {string} id
 * @property {"user" | "assistant" | "impulse"} role
 * @property {string} text
 * @property {Block[]} content
 * @property {boolean} interrupted
 * @property {string} [topic] An impulse's type, such as "timer".
 */

/**
 * @typedef {object} CallEntry
 * @property {"call"} kind
 * @property {number} seq
 * @property {string} time
 * @property {string} id
 * @property {string} tool
 * @property {unknown} arguments
 * @property {"requested" | "running" | CallOutcome} status
 * @property {Block[]} content The result.
 * @property {Decision} [decision] What became of it, if it was a proposal.
 */

/**
 * @typedef {object} TurnEntry A turn that did not complete, or that did with no reply.
 * @property {"turn"} kind
 * @property {number} seq
 * @property {string} time
 * @property {string} id
 * @property {TurnOutcome} status
 * @property {Failure} [error]
 */

/** @typedef {MessageEntry | CallEntry | TurnEntry} Entry Its seq is unique in the transcript. */

/**
 * @typedef {object} Log
 * @property {readonly Entry[]} transcript Oldest first.
 * @property {readonly Fact[]} orphans Facts about what is on a page not loaded yet.
 */

/** @type {Log} */
export const emptyLog = { transcript: [], orphans: [] };

/** @param {MessageEntry} message */
const onlyThought = ({ content }) => content.length > 0 && content.every((block) => block.type === "reasoning");

/**
 * Returns the log with one more fact. Entries that it does not touch keep their identity.
 * @param {Log} log
 * @param {Fact} fact
 * @returns {Log}
 */
export function append({ transcript, orphans }, fact) {
  const { seq, time } = fact;
  /** @param {Entry} entry */
  const add = (entry) => ({ transcript: [...transcript, entry], orphans });
  const orphan = () => ({ transcript, orphans: [...orphans, fact] });
  /** @type {(kind: Entry["kind"], id: string, change: Partial<CallEntry> | Partial<MessageEntry>) => Log} */
  const amend = (kind, id, change) => {
    const at = transcript.findLastIndex((entry) => entry.kind === kind && entry.id === id);
    if (at < 0) return orphan();
    return { transcript: transcript.with(at, /** @type {Entry} */ ({ ...transcript[at], ...change })), orphans };
  };

  switch (fact.type) {
    case "message.added": {
      const { message: id, role, text, content, interrupted = false, kind: topic } = fact;
      return add({ kind: "message", seq, time, id, role, text, content: content ?? [], interrupted, topic });
    }
    case "message.updated":
      return amend("message", fact.message, { text: fact.text, content: fact.content ?? [], interrupted: fact.interrupted ?? false });
    case "call.requested": {
      const { call: id, tool } = fact;
      return add({ kind: "call", seq, time, id, tool, arguments: fact.arguments, status: "requested", content: [] });
    }
    case "call.started":
      return amend("call", fact.call, { status: "running" });
    case "call.done":
      return amend("call", fact.call, { status: fact.status, content: fact.content ?? [] });
    case "proposal.decided":
      return amend("call", fact.call, { decision: fact.decision });
    case "turn.done": {
      const last = transcript.at(-1);
      if (fact.status === "completed" && !last) return orphan();
      if (fact.status === "completed" && last?.kind === "message" && last.role === "assistant" && !onlyThought(last)) break;
      return add({ kind: "turn", seq, time, id: fact.turn, status: fact.status, error: fact.error });
    }
  }
  return { transcript, orphans };
}

/**
 * Returns the log with an older page before it.
 * @param {Log} log
 * @param {Fact[]} facts
 * @returns {Log}
 */
export function prepend(log, facts) {
  const page = [...facts, ...log.orphans].reduce(append, emptyLog);
  return { transcript: [...page.transcript, ...log.transcript], orphans: page.orphans };
}
