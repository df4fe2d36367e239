// The gateway's HTTP API, and media as content blocks.

import { stringifyJSON } from "./json.js";

/** @import {Block} from "./protocol.js" */

/** A request that the gateway refused. */
export class GatewayError extends Error {
  name = "GatewayError";

  /**
   * @param {number} status
   * @param {{detail?: string, code?: string}} problem
   */
  constructor(status, { detail = `the gateway answered ${status}`, code = "unavailable" }) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

/**
 * @param {URL} url
 * @param {string} token
 * @param {string} [method]
 * @param {unknown} [body]
 */
export async function request(url, token, method, body) {
  const headers = { Authorization: `Bearer ${token}`, ...(body === undefined ? {} : { "Content-Type": "application/json" }) };
  const response = await fetch(url, { method, headers, body: stringifyJSON(body) });
  // A proxy's error page is no problem object.
  if (!response.ok) throw new GatewayError(response.status, await response.json().catch(() => ({})));
  return response;
}

/**
 * Makes an image, audio, video or document block of a file, by its media type.
 * @param {Blob} blob
 * @param {string} [title]
 * @returns {Promise<Block & {source: {media_type: string, data: string}}>}
 */
export async function mediaBlock(blob, title) {
  if (!blob.type) throw new TypeError('The blob has no type: give it one, such as "image/png".');
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  const type = /^(image|audio|video)\//.exec(blob.type)?.[1] ?? "document";
  return { type, title, source: { type: "base64", media_type: blob.type, data: btoa(binary) } };
}
