// A session's sound as PCM: holds the voice across sockets, and tells the gateway how much of a reply was heard.
// Samples go on the wire in the machine's byte order, which is little-endian wherever JavaScript runs in practice.

/** @import {Audio, Failure, GatewayEvent} from "./protocol.js" */

/**
 * @typedef {object} Speaker Plays the assistant's speech.
 * @property {(samples: Int16Array) => void} play Queues sound, and owns it from then on.
 * @property {() => number} held How many of the queued samples are not played yet.
 * @property {() => void} clear Drops those.
 * @property {() => void} [lost] The voice has been released, refused or moved to another device.
 */

const TAKE_ID = "voice.take";
const TICK_MS = 100;
const TICKS_PER_REPORT = 10;
// Half of what the gateway takes, which leaves room for a network that bunches messages.
const BYTES_PER_MS = 240;
const LEAST_BYTES = 256;
const BURST_MS = 1000;
const FRAME_SAMPLES = 2048;

export class Voice {
  #send;
  #onSpeaking;
  /** @type {{audio: Audio, speaker: Speaker} | undefined} From take until the voice is lost. */
  #claim;
  #confirmed = false;
  // The claim was made offline, so it is a new wish, and not one that another device has since overruled.
  #unsent = false;
  #synced = false;
  #device = "";
  // Who has the voice, as this socket was told.
  #holder = "";
  /** @type {Set<string>} The ids under which the claim was sent. The gateway may not know yet that their sockets are dead. */
  #selves = new Set();
  // Sound was on its way when the voice moved. Its refusal comes before the next pong.
  #overtaken = false;
  /** @type {{message: string, samples: number}[]} What the speaker was given, oldest first. */
  #utterances = [];
  // The last of them is still coming.
  #open = false;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  #ticker;
  #paidUntil = 0;

  /**
   * @param {(message: ({type: string} & Record<string, unknown>) | Int16Array<ArrayBuffer>) => boolean} send
   * @param {(speaking: boolean) => void} onSpeaking
   */
  constructor(send, onSpeaking) {
    this.#send = send;
    this.#onSpeaking = onSpeaking;
  }

  /**
   * Moves the voice here, now or when online, and again after a reconnect, unless another device has it by then.
   * @param {Audio} audio
   * @param {Speaker} speaker
   */
  take(audio, speaker) {
    if (this.#claim?.speaker !== speaker) {
      this.#lose();
      this.#unsent = true;
    }
    this.#claim = { audio, speaker };
    if (!this.#synced) return;
    this.#unsent = false;
    this.#selves.add(this.#device);
    this.#send({ type: "voice.take", id: TAKE_ID, audio });
  }

  /** Gives the voice up, so that replies are text alone. */
  release() {
    if (this.#claim) this.#send({ type: "voice.release" });
    this.#lose();
  }

  /**
   * Sends the user's sound: a microphone's at once, and a recording paced to what the gateway takes.
   * @param {Int16Array} samples
   * @returns {Promise<boolean>} False if some was dropped, for want of a connection or of the voice.
   */
  async send(samples) {
    if (!(samples instanceof Int16Array)) throw new TypeError("Sound must be an Int16Array of mono samples.");
    for (let at = 0; at < samples.length; at += FRAME_SAMPLES) {
      const frame = Int16Array.from(samples.subarray(at, at + FRAME_SAMPLES));
      const now = performance.now();
      this.#paidUntil = Math.max(this.#paidUntil, now) + Math.max(frame.byteLength, LEAST_BYTES) / BYTES_PER_MS;
      const wait = this.#paidUntil - now - BURST_MS;
      if (wait > 0) await new Promise((done) => setTimeout(done, wait));
      if (!this.#claim || !this.#synced || !this.#send(frame)) return false;
    }
    return true;
  }

  /** Ends what the user says, with push to talk. */
  commit() {
    return this.#synced && this.#send({ type: "voice.commit" });
  }

  // The rest is the client's side.

  /**
   * Stops the speech, and drops what is still to come of it.
   * @returns {number | undefined} The milliseconds that were played, if a reply was playing.
   */
  hush() {
    if (!this.#ticker) return undefined;
    const position = this.#position();
    this.#claim?.speaker.clear();
    this.#utterances = position ? [position] : [];
    this.#rest();
    return position && this.#milliseconds(position.samples);
  }

  /**
   * @param {Int16Array} samples
   */
  play(samples) {
    if (!this.#open) return;
    this.#utterances[this.#utterances.length - 1].samples += samples.length;
    this.#claim?.speaker.play(samples);
  }

  /**
   * Says whether a refusal is only that of sound that crossed a voice.moved.
   * @param {Failure & {id?: string}} error
   */
  expects({ code, id }) {
    return this.#overtaken && code === "conflict" && !id;
  }

  /**
   * @param {GatewayEvent} event
   */
  receive(event) {
    if (event.type === "pong") this.#overtaken = false;
    if (event.type === "ready") [this.#device, this.#holder] = [event.device, ""];
    if (event.type === "voice.moved") this.#holder = event.device;
    if (event.type === "synced") this.#synced = true;
    if (!this.#claim) return;
    switch (event.type) {
      case "synced":
        if (this.#holder && !this.#selves.has(this.#holder) && !this.#unsent) return this.#lose();
        return this.take(this.#claim.audio, this.#claim.speaker);
      case "error":
        return event.id === TAKE_ID ? this.release() : undefined;
      case "voice.moved":
        // Until the take is confirmed, a move elsewhere is from before it.
        if (event.yours) {
          this.#confirmed = true;
          this.#selves = new Set([event.device]);
        } else if (this.#confirmed && event.device) {
          this.#overtaken = this.#send({ type: "ping" });
          this.#lose();
        }
        return;
      case "audio.started":
        return this.#begin(event.message);
      case "audio.done":
        this.#open = false;
        return;
      case "audio.clear":
        this.hush();
        return this.#report(this.#position() ?? { message: event.message, samples: 0 });
    }
  }

  /**
   * @param {boolean} returning Whether the client will dial again.
   */
  disconnected(returning) {
    this.#confirmed = this.#overtaken = this.#synced = false;
    if (returning) this.hush();
    else this.#lose();
  }

  /** @param {string} message */
  #begin(message) {
    if (!this.#ticker) this.#utterances = [];
    this.#utterances.push({ message, samples: 0 });
    this.#open = true;
    if (this.#ticker) return;
    let [ticks, reported] = [0, ""];
    this.#ticker = setInterval(() => {
      if (!this.#open && !this.#claim?.speaker.held()) return this.#rest();
      const position = this.#position();
      // A speaker that is stuck says nothing, or the gateway would wait for its silence for ever.
      if (++ticks % TICKS_PER_REPORT || !position || JSON.stringify(position) === reported) return;
      reported = JSON.stringify(position);
      this.#report(position);
    }, TICK_MS);
    this.#onSpeaking(true);
  }

  #rest() {
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    this.#open = false;
    this.#onSpeaking(false);
  }

  /** The utterance that the speaker has reached, with as many samples as it has played of it. */
  #position() {
    let held = this.#claim?.speaker.held() ?? 0;
    for (const { message, samples } of this.#utterances.toReversed()) {
      if (held <= samples) return { message, samples: samples - held };
      held -= samples;
    }
    return undefined;
  }

  /** @param {{message: string, samples: number}} position */
  #report({ message, samples }) {
    this.#send({ type: "audio.played", message, played_ms: this.#milliseconds(samples) });
  }

  /** @param {number} samples */
  #milliseconds(samples) {
    return Math.round((samples * 1000) / (this.#claim?.audio.rate ?? Infinity));
  }

  #lose() {
    this.hush();
    const speaker = this.#claim?.speaker;
    this.#claim = undefined;
    this.#confirmed = false;
    this.#utterances = [];
    speaker?.lost?.();
  }
}
