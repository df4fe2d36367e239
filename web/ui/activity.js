// What waits or runs beside the conversation: approvals, jobs and impulses.

import { isNumber } from "../core/json.js";
import { countdown } from "./countdown.js";
import { fill, h, icon, keyed, write } from "./dom.js";
import { pretty } from "./entries.js";

/** @import {Client, State} from "../client.js" */
/** @import {Approval, Job} from "../core/protocol.js" */

// As many rows as fit on a phone.
const FEW = 3;

/**
 * Approvals that hold up a turn come first, and have the room. The rest scrolls
 * apart from them, under a line that counts it, so that none goes unnoticed.
 * @param {Client} client
 * @param {(tool: string) => string} titleOf
 */
export function activityView(client, titleOf) {
  const [blocking, jobs, proposals] = [h("div", { class: "blocking" }), h("div"), h("div")];
  const waiting = h("span", { class: "grow" });
  const deliver = () => client.getSnapshot().impulses.forEach(({ impulse }) => client.deliverImpulse(impulse));
  const impulses = h("div", { class: "row impulses" }, icon("bell"), waiting, h("button", { click: deliver }, "Tell me now"));
  const rest = h("div", { class: "rest" }, impulses, jobs, proposals);
  const counters = [
    counter("more approval", () => reveal(blocking.children[1])),
    counter("update", () => reveal(impulses)),
    counter("job", () => reveal(jobs)),
    counter("proposal", () => reveal(proposals)),
  ];
  const tally = h("div", { class: "tally" }, ...counters.map(({ node }) => node));
  // A fieldset, so that one property disables every button while offline.
  const node = h("fieldset", { class: "activity", "aria-label": "Activity" }, blocking, tally, rest);

  const [showBlocking, showProposals] = [blocking, proposals].map((parent) =>
    keyed(parent, (/** @type {Approval} */ a) => a.call, (a) => approval(client, a, titleOf(a.tool)), (a) => titleOf(a.tool)),
  );
  const showJobs = keyed(jobs, (/** @type {Job} */ j) => j.job, (j, old) => job(client, j, old));

  /** @type {Element | undefined} */
  let revealed;
  /**
   * Makes room for a part and scrolls to it. The same part again, or none, gives the room back.
   * @param {Element} [part]
   */
  function reveal(part) {
    revealed = part === revealed ? undefined : part;
    rest.classList.toggle("raised", rest.contains(revealed ?? null));
    if (revealed) revealed.scrollIntoView({ block: "nearest" });
    else blocking.scrollTop = rest.scrollTop = 0;
  }

  /** @param {State} state */
  function update(state) {
    const asked = state.approvals.filter((a) => !a.proposal).sort((a, b) => Number(!!a.backend) - Number(!!b.backend));
    const proposed = state.approvals.filter((a) => a.proposal);
    // To the gateway, a proposal is a job too.
    const running = state.jobs.filter(({ job }) => !proposed.some(({ call }) => call === job));
    const count = state.impulses.length;
    const first = blocking.firstChild;
    node.disabled = state.status !== "online";
    showBlocking(asked);
    showProposals(proposed);
    showJobs(running);
    if (blocking.firstChild !== first) reveal();
    impulses.hidden = count === 0;
    if (count) write(waiting, `The assistant has ${count === 1 ? "something" : `${count} things`} to tell you`);

    const others = Math.min(count, 1) + running.length + proposed.length;
    rest.hidden = others === 0;
    tally.hidden = asked.length + others <= (state.approvals.length ? 1 : FEW);
    [asked.length - 1, count, running.length, proposed.length].forEach((n, i) => counters[i].show(n));
  }
  return { node, update };
}

/**
 * A button that counts things of one kind.
 * @param {string} noun
 * @param {() => void} click
 */
function counter(noun, click) {
  const node = h("button", { class: "plain", click });
  /** @param {number} count */
  function show(count) {
    node.hidden = count < 1;
    write(node, `${count} ${noun}${count === 1 ? "" : "s"}`);
  }
  return { node, show };
}

/** @type {(client: Client, approval: Approval, title: string) => HTMLElement} */
function approval(client, { call, session, tool, summary, options, expires_at, backend, proposal, arguments: args }, title) {
  /** @type {(label: string, decision: "allow" | "deny", remember?: string) => HTMLElement} */
  const answer = (label, decision, remember) => {
    const click = () => client.answerApproval(call, decision, remember);
    return h("button", { class: decision === "allow" && !remember ? "primary" : undefined, click }, label);
  };
  const elsewhere = session && session !== client.getSnapshot().session && ` in “${session}”`;
  const expires = Date.parse(expires_at) > 0 && h("span", {}, " · expires in ", countdown(expires_at));
  return h(
    "section",
    { class: proposal ? "approval proposal" : backend ? "approval backend" : "approval", "aria-label": `${proposal ? "Proposal" : "Approval"} for ${title || tool}` },
    h("p", { class: "note" }, proposal ? "Proposal for " : "Approval for ", title ? h("span", { class: "tool", title: tool, dir: "auto" }, title) : h("code", { class: "tool" }, tool), elsewhere, expires),
    summary !== title && summary !== tool && summary && h("strong", { dir: "auto" }, summary),
    // Never folded or cut: the tool runs with exactly these.
    h("pre", {}, pretty(args)),
    backend
      ? h("p", { class: "note" }, "Waiting for the operator to decide.")
      : h(
          "div",
          { class: "answers" },
          answer(proposal ? "Apply" : "Allow", "allow"),
          answer(proposal ? "Dismiss" : "Deny", "deny"),
          ...(options ?? []).map(({ id, label }) => answer(label, "allow", id)),
        ),
  );
}

/**
 * Reads a job's progress: a fraction, a string, or an object with done, total and message.
 * @param {unknown} progress
 * @returns {{fraction: number, text: string}} The fraction is not finite if the job gave none.
 */
function readProgress(progress) {
  if (isNumber(progress)) return { fraction: Number(progress), text: "" };
  if (typeof progress === "string") return { fraction: NaN, text: progress };
  const { done, total, message } = Object(progress);
  const counted = isNumber(done) && isNumber(total);
  return { fraction: counted ? Number(done) / Number(total) : NaN, text: typeof message === "string" ? message : counted ? `${done} of ${total}` : "" };
}

/**
 * The Cancel button outlives updates, so that a click or focus on it is not lost.
 * @type {(client: Client, job: Job, old?: HTMLElement) => HTMLElement}
 */
function job(client, { job: id, title, tool, progress, due_at }, old) {
  const name = title || tool || "Job";
  const click = () => client.cancelJob(id);
  const node = old ?? h("div", { class: "row job" }, h("div", { class: "grow" }), h("button", { click }, "Cancel"));
  const { fraction, text } = readProgress(progress);
  const value = Number.isFinite(fraction) ? String(fraction) : undefined;
  node.children[1].setAttribute("aria-label", `Cancel ${name}`);
  fill(
    node.children[0],
    h("span", { class: "title", dir: "auto" }, name),
    text && h("span", { class: "note", dir: "auto" }, text),
    due_at ? countdown(due_at) : h("progress", { value, "aria-label": name }),
  );
  return node;
}
