// The images that wait to be sent with the next message.

import { mediaBlock } from "../core/http.js";
import { fill, h, icon } from "./dom.js";
import { dataURL } from "./media.js";

/** @import {Block} from "../core/protocol.js" */

// Models scale larger images down themselves, and this many stay within the default limit of a message.
const LONGEST_SIDE = 1568;
const MAX_IMAGES = 6;
const MAX_PNG_BYTES = 800_000;

/**
 * Drawing it anew also turns a photo upright, and leaves out where it was taken.
 * @param {File} file
 */
async function shrink(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.max(1, Math.round(bitmap.width * scale)), Math.max(1, Math.round(bitmap.height * scale)));
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(context, { fillStyle: "white", imageSmoothingQuality: "high" }).fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  // A screenshot's text stays sharp as a PNG.
  const png = file.type === "image/png" && (await canvas.convertToBlob());
  return png && png.size <= MAX_PNG_BYTES ? png : canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

/** @param {() => void} onChange */
export function attachmentsView(onChange) {
  /** @type {Block[]} */
  let blocks = [];
  let reading = Promise.resolve();
  const previews = h("div", { class: "previews" });
  const problem = h("p", { class: "note refused", role: "alert" });

  /** @param {Block[]} next */
  function set(next) {
    blocks = next;
    fill(previews, ...blocks.map(preview));
    onChange();
  }

  /** @param {Block} block */
  function preview(block) {
    const click = () => set(blocks.filter((other) => other !== block));
    return h("button", { "aria-label": `Remove ${block.title}`, title: "Remove", click }, h("img", { src: dataURL(block.source), alt: "" }), icon("close"));
  }

  /** @param {File} file */
  async function read(file) {
    if (blocks.length >= MAX_IMAGES) return void (problem.textContent = `A message takes up to ${MAX_IMAGES} images.`);
    try {
      const block = await mediaBlock(await shrink(file), file.name.slice(0, 60));
      set([...blocks, block]);
    } catch {
      problem.textContent = `“${file.name}” is not an image that this browser can read. Try a JPEG or a PNG.`;
    }
  }

  return {
    node: h("div", { class: "attachments" }, previews, problem),
    count: () => blocks.length,
    /** @param {Iterable<File>} files */
    add(files) {
      problem.textContent = "";
      for (const file of files) reading = reading.then(() => read(file));
    },
    /** @param {Block[]} content */
    restore: (content) => set([...blocks, ...content]),
    /** Empties the list, once the images that are being read are in it. */
    async take() {
      await reading;
      const taken = blocks;
      problem.textContent = "";
      set([]);
      return taken;
    },
  };
}
