// Runs on the audio thread. It takes sound to play, or null to drop what it holds. Every 20 ms it
// posts the microphone's samples, and how many of those that it was given it has played or dropped.

/** @type {{sampleRate: number, AudioWorkletProcessor: new () => {port: MessagePort}, registerProcessor: (name: string, processor: unknown) => void}} */
const { sampleRate, AudioWorkletProcessor, registerProcessor } = /** @type {any} */ (globalThis);

const FRAME = sampleRate / 50;
// Speech starts this late, so that its next piece is there in time.
const LEAD = 3 * FRAME;

class Duplex extends AudioWorkletProcessor {
  #frame = new Int16Array(FRAME);
  #filled = 0;
  /** @type {Int16Array[]} */
  #queue = [];
  #at = 0;
  #wait = 0;
  #given = 0;
  #spent = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => {
      if (!data) {
        [this.#queue, this.#at, this.#spent] = [[], 0, this.#given];
      } else if (data.length) {
        if (!this.#queue.length) this.#wait = LEAD;
        this.#queue.push(data);
        this.#given += data.length;
      }
    };
  }

  /** @type {(inputs: Float32Array[][], outputs: Float32Array[][]) => boolean} */
  process([[input]], [[output]]) {
    for (let i = 0; i < output.length; i++) {
      output[i] = this.#next() / 32768;
      this.#frame[this.#filled++] = Math.round(Math.max(-1, Math.min(1, input?.[i] ?? 0)) * 32767);
      if (this.#filled < FRAME) continue;
      this.port.postMessage({ samples: this.#frame, spent: this.#spent });
      this.#filled = 0;
    }
    return true;
  }

  #next() {
    const piece = this.#queue[0];
    if (!piece || this.#wait-- > 0) return 0;
    const sample = piece[this.#at++];
    this.#spent++;
    if (this.#at === piece.length) {
      this.#queue.shift();
      this.#at = 0;
    }
    return sample;
  }
}

registerProcessor("uni-duplex", Duplex);

export {};
