// What waits or runs beside the conversation: approvals, jobs and impulses.

import { countdown } from "./countdown.js";
import { fill, h, icon, keyed } from "./dom.js";
import { pretty } from "./entries.js";

/** @import {Client, State} from "../client.js" */
/** @import {Approval, Job} from "../core/protocol.js" */

/** @param {Client} client */
export function activityView(client) {
  const approvals = h("div");
  const jobs = h("div");
  const waiting = h("span", { class: "grow" });
  const deliver = () => client.getSnapshot().impulses.forEach(({ impulse }) => client.deliverImpulse(impulse));
  const impulses = h("div", { class: "row impulses" }, icon("bell"), waiting, h("button", { click: deliver }, "Tell me now"));
  // A fieldset, so that one property disables every button while offline.
  const node = h("fieldset", { class: "activity", "aria-label": "Activity" }, approvals, jobs, impulses);

  const showApprovals = keyed(approvals, (/** @type {Approval} */ a) => a.call, (a) => approval(client, a));
  const showJobs = keyed(jobs, (/** @type {Job} */ j) => j.job, (j, old) => job(client, j, old));

  /** @param {State} state */
  function update(state) {
    const count = state.impulses.length;
    node.disabled = state.status !== "online";
    showApprovals(state.approvals);
    showJobs(state.jobs);
    impulses.hidden = count === 0;
    if (count) waiting.textContent = `The assistant has ${count === 1 ? "something" : `${count} things`} to tell you`;
  }
  return { node, update };
}

/** @type {(client: Client, approval: Approval) => HTMLElement} */
function approval(client, { call, session, tool, summary, options, expires_at, backend, proposal, arguments: args }) {
  /** @type {(label: string, decision: "allow" | "deny", remember?: string) => HTMLElement} */
  const answer = (label, decision, remember) => {
    const click = () => client.answerApproval(call, decision, remember);
    return h("button", { class: decision === "allow" && !remember ? "primary" : undefined, click }, label);
  };
  const elsewhere = session && session !== client.getSnapshot().session && ` in “${session}”`;
  const expires = Date.parse(expires_at) > 0 && h("span", {}, " · expires in ", countdown(expires_at));
  return h(
    "section",
    { class: proposal ? "approval proposal" : backend ? "approval backend" : "approval", "aria-label": `${proposal ? "Proposal" : "Approval"} for ${tool}` },
    h("p", { class: "note" }, proposal ? "Proposal for " : "Approval for ", h("code", {}, tool), elsewhere, expires),
    summary && h("strong", { dir: "auto" }, summary),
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
  if (typeof progress === "number") return { fraction: progress, text: "" };
  if (typeof progress === "string") return { fraction: NaN, text: progress };
  const { done, total, message } = Object(progress);
  const counted = typeof done === "number" && typeof total === "number";
  return { fraction: counted ? done / total : NaN, text: typeof message === "string" ? message : counted ? `${done} of ${total}` : "" };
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
