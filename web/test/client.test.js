import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "../client.js";

/** A client whose sockets and clock the test drives. */
async function setUp(t, options) {
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval", "Date"] });
  const sockets = [];
  class WebSocket extends EventTarget {
    sent = [];
    constructor(url) {
      super();
      sockets.push(Object.assign(this, { url, at: Date.now() }));
    }
    send = (data) => this.sent.push(typeof data === "string" ? JSON.parse(data) : { type: "sound", samples: [...data] });
    close = () => (this.closed = true);
    emit = (type, fields) => this.dispatchEvent(Object.assign(new Event(type), fields));
    end = (code, reason = "") => this.emit("close", { code, reason });
    receive = (...events) => events.forEach((event) => this.emit("message", { data: JSON.stringify(event) }));
    commands = (type) => this.sent.filter((command) => command.type === type);
    accept(...events) {
      this.emit("open");
      this.receive({ type: "ready", epoch: "e", first: this.sent[0].after + 1 }, ...events, { type: "synced" });
      return this;
    }
  }
  const client = new Client({ url: "https://gateway.test/prefix/", token: "t", WebSocket, ...options });
  t.after(() => client.close());
  async function pass(ms) {
    for (; ms >= 0; ms -= 25) {
      await new Promise(setImmediate);
      if (ms) t.mock.timers.tick(25);
    }
  }
  async function redial() {
    const count = sockets.length;
    for (let waited = 0; sockets.length === count; waited += 25) {
      assert.ok(waited <= 4000, "no new socket");
      await pass(25);
    }
    return sockets.at(-1);
  }
  await pass(0);
  return { client, sockets, pass, redial, state: client.getSnapshot };
}

const said = (seq, message) => ({ type: "message.added", seq, role: "user", message, text: message });

test("it resumes from its cursor, and resends what was not acknowledged", async (t) => {
  const { client, sockets, redial, state } = await setUp(t);
  assert.equal(sockets[0].url, "wss://gateway.test/prefix/v1/ws");
  const [a, b, c] = ["a", "b", "c"].map((text) => client.send(text));
  sockets[0].accept().receive(said(1, a));
  assert.deepEqual(Object.keys(sockets[0].sent[0].device), ["timezone"]);
  sockets[0].end(1006);
  assert.equal(state().status, "reconnecting");

  const second = (await redial()).accept(said(2, b));
  assert.deepEqual([second.sent[0].after, second.sent[0].epoch], [1, "e"]);
  assert.deepEqual(second.commands("message.send"), [{ type: "message.send", id: c, text: "c" }]);
});

test("subscribers never see half a catch-up", async (t) => {
  const { client, sockets, redial, state } = await setUp(t);
  const card = { type: "card.shown", card: "c" };
  sockets[0].accept(card).end(1001);
  const counts = [];
  client.subscribe(() => counts.push(state().cards.length));
  (await redial()).accept(said(1, "a"), card);
  assert.deepEqual(counts, [1]);
});

test("waits grow to a cap, and shrink only after a connection has lasted", async (t) => {
  const { sockets, pass, redial } = await setUp(t);
  const waitAfter = async (socket) => {
    const from = Date.now();
    socket.end(1013);
    return (await redial()).at - from;
  };
  const waits = [];
  for (let i = 0; i < 12; i++) waits.push(await waitAfter(sockets.at(-1).accept()));
  assert.ok(waits[0] <= 250 && waits.slice(4).every((wait) => wait >= 2000 && wait <= 4000), String(waits));
  assert.ok(new Set(waits.slice(4)).size > 1, "no jitter");
  sockets.at(-1).accept();
  await pass(10_000);
  assert.ok((await waitAfter(sockets.at(-1))) <= 250);
});

for (const [code, status] of [[4400, "closed"], [4409, "closed"], [4401, "unauthorized"]]) {
  test(`it stays away after ${code}`, async (t) => {
    const { sockets, pass, state } = await setUp(t);
    sockets[0].accept().end(code, "why");
    await pass(30_000);
    assert.deepEqual([sockets.length, state().status, state().reason], [1, status, "why"]);
  });
}

test("after 4401 it comes back only with a new token, even if asking for one fails at first", async (t) => {
  const answers = ["old", undefined, "new", "new"];
  const token = async () => answers.shift() ?? Promise.reject(new Error("no token now"));
  const { sockets, pass, redial, state } = await setUp(t, { token });
  sockets[0].accept().end(4401);
  const second = (await redial()).accept();
  assert.equal(second.sent[0].token, "new");
  second.end(4401);
  await pass(30_000);
  assert.deepEqual([sockets.length, state().status], [2, "unauthorized"]);
});

test("it refreshes a token before it expires", async (t) => {
  const token = () => `h.${Buffer.from(JSON.stringify({ sub: "å?>", exp: Date.now() / 1000 + 8 })).toString("base64url")}.s`;
  const { sockets, pass } = await setUp(t, { token });
  sockets[0].accept();
  await pass(7000);
  assert.equal(sockets[0].commands("auth.refresh").length, 1);
  await pass(6000);
  assert.equal(sockets[0].commands("auth.refresh").length, 2);
});

test("it pings a silent link, and gives up on one that stays silent or never opens", async (t) => {
  const { sockets, pass } = await setUp(t);
  sockets[0].accept();
  await pass(20_000);
  assert.equal(sockets[0].commands("ping").length, 1);
  sockets[0].receive({ type: "pong" });
  await pass(20_000);
  assert.equal(sockets.length, 1);
  await pass(11_000);
  assert.deepEqual([sockets[0].closed, sockets.length], [true, 2]);
  await pass(11_000);
  assert.equal(sockets.length, 3);
});

test("a refused message fails for good, unless the gateway was only unavailable", async (t) => {
  const { client, sockets, pass, state } = await setUp(t);
  const socket = sockets[0].accept();
  const [bad, later] = [client.send("bad"), client.send("later")];
  socket.receive({ type: "error", code: "invalid", id: bad }, { type: "error", code: "unavailable", id: later });
  await pass(2000);
  assert.deepEqual(socket.commands("message.send").map((m) => m.text), ["bad", "later", "later"]);
  assert.deepEqual(state().outbox.map((m) => m.error?.code), ["invalid", undefined]);
});

test("a message that is too large does not end every later socket", async (t) => {
  const { client, sockets, redial, state } = await setUp(t);
  client.send("x".repeat(1000));
  client.send("small");
  sockets[0].accept().end(1009);
  assert.deepEqual((await redial()).accept().commands("message.send").map((m) => m.text), ["small"]);
  assert.equal(state().outbox[0].error.code, "too_large");
});

test("a card dismissed offline stays dismissed, unless it changed meanwhile", async (t) => {
  const { client, sockets, redial, state } = await setUp(t);
  const [same, other] = ["same", "other"].map((card) => ({ type: "card.shown", card }));
  sockets[0].accept(same, other).end(1006);
  state().cards.forEach((card) => client.dismissCard(card));
  assert.deepEqual(state().cards, []);
  const second = (await redial()).accept(same, { ...other, title: "new" });
  assert.deepEqual(second.commands("card.dismiss"), [{ type: "card.dismiss", card: "same" }]);
  assert.deepEqual(state().cards, [{ ...other, title: "new" }]);
});

test("close ends the redialling", async (t) => {
  const { client, sockets, pass, state } = await setUp(t);
  sockets[0].end(1006);
  client.close();
  await pass(30_000);
  assert.deepEqual([sockets.length, state().status], [1, "closed"]);
});

/** A client that has the voice at 8 samples a millisecond, with a speaker that plays when the test says. */
async function withVoice(t) {
  const rig = await setUp(t);
  const speaker = { queued: 0, losses: 0, play: (samples) => (speaker.queued += samples.length), held: () => speaker.queued, clear: () => (speaker.queued = 0), lost: () => speaker.losses++ };
  rig.client.voice.take({ rate: 8000 }, speaker);
  const socket = rig.sockets[0].accept(moved("here"));
  const sound = (ms) => socket.emit("message", { data: new ArrayBuffer(16 * ms) });
  const utter = (message, ms) => (socket.receive({ type: "audio.started", message }), sound(ms));
  const reports = () => socket.commands("audio.played").map((c) => `${c.message} ${c.played_ms}`);
  return { ...rig, speaker, socket, sound, utter, reports };
}

const moved = (device) => ({ type: "voice.moved", device, yours: device === "here" });

test("a clear is answered with the speaker's position, whichever reply the gateway guessed", async (t) => {
  const { speaker, socket, utter, reports, state } = await withVoice(t);
  for (const [played, want] of [[0, "a 0"], [700, "a 700"], [1000, "b 0"], [1250, "b 250"], [3000, "b 2000"]]) {
    utter("a", 1000);
    utter("b", 2000);
    speaker.queued -= 8 * played;
    socket.receive({ type: "audio.clear", message: "b" });
    assert.deepEqual([reports().at(-1), speaker.queued, state().speaking], [want, 0, false]);
  }
});

test("the position is reported while it moves, and a cancel carries it", async (t) => {
  const { client, speaker, socket, sound, utter, reports, pass } = await withVoice(t);
  utter("a", 5000);
  speaker.queued -= 8 * 900;
  await pass(3000);
  assert.deepEqual(reports(), ["a 900"]);
  speaker.queued -= 8 * 50;
  client.cancelTurn();
  sound(100);
  socket.receive({ type: "audio.clear", message: "a" });
  assert.deepEqual([socket.commands("turn.cancel")[0].played_ms, reports().at(-1), speaker.queued], [950, "a 950", 0]);
});

test("the voice is taken again until it moves, and sound that crossed the move is no error", async (t) => {
  const { client, speaker, socket, redial, state } = await withVoice(t);
  socket.end(1006);
  assert.equal(await client.voice.send(Int16Array.of(1)), false);
  // The gateway still takes the dead socket for the holder.
  const second = (await redial()).accept({ ...moved("here"), yours: false });
  second.receive(moved("here"));
  await client.voice.send(Int16Array.of(2, 3));
  assert.deepEqual(second.sent.slice(1).map((c) => c.audio ?? c.samples), [{ rate: 8000 }, [2, 3]]);
  const conflict = { type: "error", code: "conflict", message: "why" };
  second.receive(moved("hall"), conflict);
  assert.deepEqual([speaker.losses, state().voice, state().error], [1, "elsewhere", null]);
  second.receive({ type: "pong" }, conflict);
  assert.equal(state().error.code, "conflict");
  second.end(1006);
  assert.deepEqual((await redial()).accept().commands("voice.take"), []);
});

test("a reconnect leaves the voice with the device that has it now, unless the user has asked anew", async (t) => {
  const { client, speaker, socket, redial, state } = await withVoice(t);
  socket.end(1006);
  const second = await redial();
  second.emit("open");
  second.receive({ type: "ready", epoch: "e", first: 1 });
  assert.equal(await client.voice.send(Int16Array.of(1)), false);
  second.receive(moved("hall"), { type: "synced" });
  assert.deepEqual([second.sent.length, speaker.losses, state().voice], [1, 1, "elsewhere"]);
  second.end(1006);
  client.voice.take({ rate: 8000 }, speaker);
  assert.equal((await redial()).accept(moved("hall")).commands("voice.take").length, 1);
});

test("a recording is paced", async (t) => {
  const { client, socket } = await withVoice(t);
  void client.voice.send(new Int16Array(1_000_000));
  const bytes = socket.commands("sound").reduce((sum, { samples }) => sum + 2 * samples.length, 0);
  assert.ok(bytes > 0 && bytes < 480_000, `${bytes} bytes at once`);
});

test("drafts keep to their rate, and a refused one is no error", async (t) => {
  const { client, sockets, state } = await setUp(t, { agent: "cook" });
  const socket = sockets[0].accept();
  assert.equal(socket.sent[0].agent, "cook");
  for (let i = 0; i < 40; i++) client.draft(`text ${i}`);
  assert.equal(socket.commands("message.draft").length, 30);
  socket.receive({ type: "error", code: "over_limit", message: "why", id: socket.sent.at(-1).id });
  assert.deepEqual([state().error, client.draft("")], [null, true]);
});
