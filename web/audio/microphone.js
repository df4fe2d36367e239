// A page's microphone and loudspeaker, joined to a client's voice.

/** @import {Client} from "../client.js" */
/** @import {Speaker} from "../core/voice.js" */

/**
 * @typedef {object} MicrophoneOptions
 * @property {boolean} [pushToTalk] Send only between press and release.
 * @property {(level: number) => void} [onLevel] The loudness of what is sent, from 0 to 1, every 20 ms.
 * @property {(problem?: Error) => void} [onClose] It has closed: by close, because the voice has moved, or with a problem.
 */

const RATE = 24_000;
// Enough to ride out a poor network, and little for an audio.clear to wait behind.
const BUFFER_MS = 3000;
// People let go on their last syllable, which is then still on its way from the microphone.
const TAIL_MS = 200;
const QUIETEST_DB = -60;

/** @type {Record<string, string>} */
const PROBLEMS = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's settings for this site, and try again.",
  NotFoundError: "No microphone was found. Connect one, and try again.",
  NotReadableError: "The microphone cannot be read. Close any other program that is using it, and try again.",
};

export class Microphone {
  #voice;
  #options;
  #pushToTalk;
  #pressed = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #tail;
  /** @type {{context: AudioContext, stream?: MediaStream, speaker?: Speaker} | undefined} From open until close. */
  #line;

  /**
   * @param {Client} client
   * @param {MicrophoneOptions} [options]
   */
  constructor(client, options = {}) {
    this.#voice = client.voice;
    this.#options = options;
    this.#pushToTalk = options.pushToTalk ?? false;
  }

  /**
   * Asks for the microphone, and takes the voice. Call it from a click or a key, or the browser stays silent.
   * It throws an Error whose message is for the user.
   */
  async open() {
    if (this.#line) return;
    if (!globalThis.isSecureContext) throw new Error("Browsers allow the microphone only on a secure page. Open this one over HTTPS, or on localhost.");
    /** @type {{context: AudioContext, stream?: MediaStream, speaker?: Speaker}} */
    const line = (this.#line = { context: new AudioContext({ sampleRate: RATE }) });
    try {
      line.stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1, echoCancellation: true, noiseSuppression: true, autoGainControl: true } });
      if (line === this.#line) await line.context.audioWorklet.addModule(new URL("worklet.js", import.meta.url));
      if (line !== this.#line) return stopTracks(line.stream);
      line.speaker = this.#connect(line.context, line.stream);
      this.#take();
    } catch (error) {
      if (line !== this.#line) return;
      this.#shut();
      const { name, message } = /** @type {Error} */ (error);
      throw new Error(PROBLEMS[name] ?? `The microphone could not be opened: ${message}`, { cause: error });
    }
  }

  /** Turns the microphone off, and gives the voice up. */
  close() {
    this.#close();
  }

  get pushToTalk() {
    return this.#pushToTalk;
  }

  set pushToTalk(on) {
    if (on === this.#pushToTalk) return;
    this.#pushToTalk = on;
    this.#letGo();
    this.#take();
  }

  /** Starts what the user says, with push to talk. It interrupts the assistant. */
  press() {
    this.#letGo();
    this.#pressed = this.#pushToTalk;
  }

  /** Ends what the user says, with push to talk. */
  release() {
    if (!this.#pressed) return;
    this.#tail ??= setTimeout(() => {
      this.#letGo();
      this.#voice.commit();
    }, TAIL_MS);
  }

  #letGo() {
    clearTimeout(this.#tail);
    this.#tail = undefined;
    this.#pressed = false;
  }

  #take() {
    if (this.#line?.speaker) this.#voice.take({ rate: RATE, buffer_ms: BUFFER_MS, push_to_talk: this.#pushToTalk }, this.#line.speaker);
  }

  /** @type {(context: AudioContext, stream: MediaStream) => Speaker} */
  #connect(context, stream) {
    const node = new AudioWorkletNode(context, "uni-duplex", { channelCount: 1, channelCountMode: "explicit", outputChannelCount: [1] });
    const current = () => this.#line?.context === context;
    let [given, spent] = [0, 0];
    context.createMediaStreamSource(stream).connect(node).connect(context.destination);
    stream.getAudioTracks()[0].onended = () => this.#close(new Error("The microphone was disconnected, or its permission was withdrawn."));
    node.port.onmessage = ({ data }) => {
      if (!current()) return;
      spent = Math.max(spent, data.spent);
      const live = this.#pressed || !this.#pushToTalk;
      if (live) void this.#voice.send(data.samples);
      this.#options.onLevel?.(live ? level(data.samples) : 0);
    };
    return {
      play(samples) {
        given += samples.length;
        node.port.postMessage(samples, [samples.buffer]);
      },
      held: () => given - spent,
      clear() {
        spent = given;
        node.port.postMessage(null);
      },
      lost: () => {
        if (!current()) return;
        this.#shut();
        this.#options.onClose?.();
      },
    };
  }

  /** @param {Error} [problem] */
  #close(problem) {
    const line = this.#line;
    if (!line) return;
    this.#shut();
    if (line.speaker) this.#voice.release();
    this.#options.onClose?.(problem);
  }

  #shut() {
    this.#letGo();
    stopTracks(this.#line?.stream);
    void this.#line?.context.close();
    this.#line = undefined;
  }
}

/** @param {MediaStream} [stream] */
function stopTracks(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

/** @param {Int16Array} samples */
function level(samples) {
  const power = samples.reduce((sum, sample) => sum + (sample / 32768) ** 2, 0) / samples.length;
  return Math.max(0, 1 - (10 * Math.log10(power)) / QUIETEST_DB);
}
