import assert from "node:assert/strict";
import { test } from "node:test";

// At this rate a frame is two samples, and speech starts six late.
let Duplex;
Object.assign(globalThis, { sampleRate: 100, AudioWorkletProcessor: class { port = {}; }, registerProcessor: (_, type) => (Duplex = type) });
await import("../audio/worklet.js");

test("the worklet plays its pieces in order, drops them when told, and clips what it hears", () => {
  const duplex = new Duplex();
  const posted = [];
  duplex.port.postMessage = (message) => posted.push(structuredClone(message));
  const give = (...samples) => duplex.port.onmessage({ data: samples.length ? Int16Array.from(samples) : null });
  function render(length, input = []) {
    const output = new Float32Array(length);
    duplex.process([input], [[output]]);
    return [...output].map((sample) => sample * 32768);
  }
  give(1, -2, 3);
  give(4, 5, 6);
  assert.deepEqual([render(10), posted.at(-1).spent], [[0, 0, 0, 0, 0, 0, 1, -2, 3, 4], 4]);
  give();
  give(7);
  assert.deepEqual([render(8), posted.at(-1).spent], [[0, 0, 0, 0, 0, 0, 7, 0], 7]);
  render(2, [Float32Array.of(1.5, -1.5)]);
  assert.deepEqual([...posted.at(-1).samples], [32767, -32767]);
});
