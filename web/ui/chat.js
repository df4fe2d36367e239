// The view inside <uni-chat>.

import { activityView } from "./activity.js";
import { announcer, chatNews } from "./announcer.js";
import { composerView } from "./composer.js";
import { fill, h, icon, keyed } from "./dom.js";
import { callStatus, drawEntry, unwritten, userMessage } from "./entries.js";
import { media } from "./media.js";
import { prose } from "./prose.js";
import { scrollerView } from "./scroller.js";
import { toolTitles } from "./titles.js";
import { voiceView } from "./voice.js";
import { welcomeView } from "./welcome.js";

/** @import {Client, State} from "../client.js" */
/** @import {Draft} from "../core/protocol.js" */
/** @import {Entry} from "../core/transcript.js" */
/** @import {View} from "./element.js" */

const CONNECTION = {
  connecting: "Connecting…",
  online: "",
  reconnecting: "Reconnecting… What you write will be sent when the connection is back.",
  unauthorized: "You are signed out.",
  closed: "Disconnected.",
};

/** @type {(client: Client, host: HTMLElement) => View} */
export function chatView(client, host) {
  const older = h("button", { class: "older", click: () => client.loadOlder() }, "Show earlier messages");
  const welcome = welcomeView(client);
  // The announcer speaks for the log: a screen reader would read out each older page, and each delta.
  const log = h("div", { class: "log", role: "log", "aria-live": "off" });
  const [news, region] = [chatNews(), announcer("status")];
  // The reply in flight is outside the log, so that a delta lays out nothing of the transcript.
  const streaming = h("div", { class: "entry prose streaming", dir: "auto" });
  const working = h("div", { class: "entry working", role: "img", "aria-label": "The assistant is working" }, h("i"), h("i"), h("i"));
  const [queued, outbox, hearing] = [h("div"), h("div"), h("div", { class: "hearing" })];
  const connection = h("div", { class: "connection note", role: "status" });
  const error = h("div", { role: "alert" });

  const scroller = scrollerView(h("div", { class: "column" }, older, welcome.node, log, streaming, working, queued, outbox, hearing), () => client.loadOlder());
  const titleOf = toolTitles(client, () => {
    retitled = true;
    if (!stopped) frame ||= requestAnimationFrame(render);
  });
  const activity = activityView(client, titleOf);
  const voice = voiceView(client, host);
  const composer = composerView(client, host, voice.button, scroller.follow);

  const showLog = keyed(
    log,
    (/** @type {Entry} */ entry) => entry.seq,
    (entry, old) => drawEntry(client, entry, titleOf, old),
    (entry) => (entry.kind === "call" ? titleOf(entry.tool) + callStatus(client.getSnapshot(), entry) : ""),
  );
  const showStreaming = prose(streaming);
  const showQueued = keyed(queued, (/** @type {Draft} */ m) => m.message, (m) => userMessage(m.text, h("p", { class: "note" }, "Queued")));
  const showOutbox = keyed(outbox, (/** @type {State["outbox"][number]} */ m) => m.id, unsent);

  /** @param {State["outbox"][number]} message */
  function unsent({ id, text, content, error }) {
    if (!error) return userMessage(text, media(client, content), h("p", { class: "note sending" }, "Sending…"));
    const edit = () => {
      client.discard(id);
      composer.restore(text, content);
    };
    return userMessage(text, media(client, content), h("p", { class: "note refused", role: "alert" }, `Not sent: ${error.message} `, h("button", { click: edit }, "Edit")));
  }

  /** @type {State | undefined} */
  let shown;
  let frame = 0;
  let retitled = false;
  let stopped = false;

  function render() {
    frame = 0;
    const state = client.getSnapshot();
    const showHistory = () => {
      older.hidden = state.first <= 1;
      showLog(state.transcript, retitled || state.jobs !== shown?.jobs || state.approvals !== shown.approvals);
    };
    if (shown && state.first < shown.first) scroller.keepPlace(showHistory);
    else showHistory();
    welcome.update(state);
    if (state.streaming !== shown?.streaming) showStreaming(state.streaming?.text ?? "");
    streaming.hidden = !state.streaming;
    working.hidden = !state.turn || !!state.streaming || state.status !== "online" || state.approvals.some((a) => !a.proposal);
    showQueued(state.queued);
    showOutbox(state.outbox);
    if (state.hearing !== shown?.hearing) fill(hearing, state.hearing !== null && userMessage(state.hearing, !state.hearing && unwritten("Listening…")));
    voice.update(state);
    activity.update(state);
    composer.update(state);

    if (state.status !== shown?.status || state.reason !== shown.reason) {
      const again = state.status === "closed" && h("button", { click: () => client.connect() }, "Reconnect");
      connection.dataset.status = state.status;
      fill(connection, CONNECTION[state.status], state.reason && ` (${state.reason})`, again && " ", again);
    }
    if (state.error !== shown?.error) {
      const close = h("button", { class: "round plain", "aria-label": "Close", click: () => client.clearError() }, icon("close"));
      fill(error, state.error && h("div", { class: "row problem" }, h("span", { class: "grow" }, state.error.message), close));
    }
    shown = state;
    retitled = false;
  }

  const dock = h("div", { class: "dock" }, activity.node, error, connection, voice.node, composer.node);
  for (const target of [scroller.node, dock]) composer.acceptDrops(target);

  return {
    nodes: [scroller.node, dock, region.node],
    update(state) {
      region.say(news(state));
      if (shown) frame ||= requestAnimationFrame(render);
      else render();
    },
    stop() {
      stopped = true;
      cancelAnimationFrame(frame);
      scroller.stop();
      region.stop();
      voice.stop();
      composer.stop();
    },
  };
}
