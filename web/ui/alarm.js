// The sound of an alarm card.

const GESTURES = ["pointerup", "keydown"];

export class Alarm {
  /** @type {AudioContext | undefined} */
  #audio;
  // A browser keeps a page silent until someone has touched it.
  #wake = () => void this.#audio?.resume();

  /** @param {boolean} ringing */
  set(ringing) {
    if (ringing === !!this.#audio) return;
    if (ringing) {
      this.#audio = new AudioContext();
      // A looping buffer keeps time in a hidden tab, whose timers are slowed.
      const source = new AudioBufferSourceNode(this.#audio, { buffer: chime(), loop: true });
      source.connect(this.#audio.destination);
      source.start();
      for (const gesture of GESTURES) addEventListener(gesture, this.#wake);
    } else {
      void this.#audio?.close();
      this.#audio = undefined;
      for (const gesture of GESTURES) removeEventListener(gesture, this.#wake);
    }
  }
}

/** Three rising notes and a rest. */
function chime() {
  const sampleRate = 24_000;
  const buffer = new AudioBuffer({ sampleRate, length: 2 * sampleRate });
  const samples = buffer.getChannelData(0);
  [784, 988, 1175].forEach((pitch, note) => {
    for (let i = 0; i < sampleRate; i++) {
      const t = i / sampleRate;
      samples[(note * sampleRate) / 5 + i] += 0.25 * Math.min(t * 200, 1) * Math.exp(-6 * t) * Math.sin(2 * Math.PI * pitch * t);
    }
  });
  return buffer;
}
