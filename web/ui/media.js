// Draws the media of a message or a result.

import { mediaBlock } from "../core/http.js";
import { h } from "./dom.js";

/** @import {Client} from "../client.js" */
/** @import {Block, Source} from "../core/protocol.js" */

/**
 * Not a blob: URL, which has the page's origin: an SVG opened from one would run there.
 * @param {Pick<Source, "media_type" | "data">} [source]
 */
export const dataURL = (source) => `data:${source?.media_type};base64,${source?.data}`;

/** @type {(client: Client, content?: Block[]) => HTMLElement | false} */
export function media(client, content = []) {
  const attached = content.filter((block) => ["image", "audio", "video", "document"].includes(block.type));
  return attached.length > 0 && h("div", { class: "media" }, ...attached.map((block) => draw(client, block)));
}

/** @type {(client: Client, block: Block) => HTMLElement} */
function draw(client, { type, title, source }) {
  const note = () => h("p", { class: "note" }, `Attached: ${title || type}`);
  // An image at another address would tell a stranger's server who is looking.
  if (type !== "image" || (source?.type !== "base64" && source?.type !== "stored")) return note();
  const fail = () => image.replaceWith(note());
  /** @type {HTMLImageElement} */
  const image = h("img", { alt: title || "Attached image", error: fail });
  if (source.type === "base64") return Object.assign(image, { src: dataURL(source) });
  const sight = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    sight.disconnect();
    client.media(source).then(mediaBlock).then((block) => (image.src = dataURL(block.source)), fail);
  });
  sight.observe(image);
  return image;
}
