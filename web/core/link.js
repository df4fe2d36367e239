// Keeps one authenticated socket to the gateway alive. It knows nothing of conversations.

import { parseJSON, stringifyJSON } from "./json.js";

/** @import {GatewayEvent} from "./protocol.js" */
/** @import {Status} from "./state.js" */

/** @typedef {string | (() => string | Promise<string>)} Token */

/**
 * The part of a WebSocket that is used: the browser's fits, and so does that of the "ws" package.
 * @typedef {object} Socket
 * @property {(data: string | Int16Array<ArrayBuffer>) => void} send
 * @property {string} binaryType
 * @property {() => void} close
 * @property {(type: any, listener: (event: any) => void) => void} addEventListener
 */

/**
 * @typedef {object} LinkOptions
 * @property {string} url
 * @property {Token} token
 * @property {new (url: string) => Socket} WebSocket
 * @property {() => object} hello The fields of hello, asked for on each dial.
 * @property {(event: GatewayEvent) => void} onEvent
 * @property {(samples: Int16Array) => void} onSound
 * @property {(status: Status, reason: string, code?: number) => void} onDown
 */

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4000;
// One silent beat brings a ping, and a second ends the socket.
const BEAT_MS = 10_000;
const DAY_MS = 86_400_000;

const INVALID = 4400;
const UNAUTHORIZED = 4401;
const REPLACED = 4409;

/** One try at a connection. Whatever reports for a dial that is no longer current is ignored. */
class Dial {
  /** @type {Socket | undefined} */
  socket;
  token = "";
  ready = false;
  silentBeats = 0;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  heartbeat;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  renewal;
}

export class Link {
  #options;
  /** @type {Dial | undefined} */
  #dial;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #redial;
  #failures = 0;
  /** @type {{token: string, reason: string} | undefined} */
  #refused;

  /** @param {LinkOptions} options */
  constructor(options) {
    this.#options = options;
  }

  /** Dials now, unless a socket is open or opening. */
  open() {
    if (this.#dial) return;
    clearTimeout(this.#redial);
    const dial = (this.#dial = new Dial());
    dial.heartbeat = setInterval(() => this.#beat(dial), BEAT_MS);
    this.#connect(dial).catch((error) => this.#lost(dial, String(error)));
  }

  close() {
    const dial = this.#dial;
    this.#dial = undefined;
    clearTimeout(this.#redial);
    clearInterval(dial?.heartbeat);
    clearTimeout(dial?.renewal);
    dial?.socket?.close();
  }

  /**
   * @param {({type: string} & Record<string, unknown>) | Int16Array<ArrayBuffer>} message A command, or sound.
   * @returns {boolean} Whether there was a socket to send it on.
   */
  send(message) {
    if (!this.#dial?.ready) return false;
    this.#dial.socket?.send(message instanceof Int16Array ? message : stringifyJSON(message));
    return true;
  }

  /** The token that the gateway has accepted or, with no socket, a new one. */
  async token() {
    return this.#dial?.ready ? this.#dial.token : this.#token();
  }

  async #token() {
    const { token } = this.#options;
    return typeof token === "function" ? token() : token;
  }

  /** @param {Dial} dial */
  async #connect(dial) {
    const { url, WebSocket, hello, onEvent, onSound } = this.#options;
    dial.token = await this.#token();
    if (dial !== this.#dial) return;
    if (dial.token === this.#refused?.token) return this.#stop("unauthorized", this.#refused.reason);

    const socket = (dial.socket = new WebSocket(url));
    socket.binaryType = "arraybuffer";
    socket.addEventListener("open", () => {
      if (dial === this.#dial) socket.send(stringifyJSON({ type: "hello", token: dial.token, ...hello() }));
    });
    socket.addEventListener("message", ({ data }) => {
      if (dial !== this.#dial) return;
      dial.silentBeats = 0;
      if (typeof data !== "string") return onSound(new Int16Array(data));
      const event = parseJSON(data);
      if (event.type === "ready") {
        dial.ready = true;
        this.#planRenewal(dial);
      }
      onEvent(event);
    });
    socket.addEventListener("error", () => this.#lost(dial, ""));
    socket.addEventListener("close", ({ code, reason }) => this.#lost(dial, reason, code));
  }

  /** @param {Dial} dial */
  #beat(dial) {
    if (!dial.ready || dial.silentBeats > 1) return this.#lost(dial, "the gateway does not answer");
    // Only a connection that lasts resets the wait, so one that is accepted and then dropped still backs off.
    this.#failures = 0;
    if (dial.silentBeats++ > 0) this.send({ type: "ping" });
  }

  /** @param {Dial} dial */
  #planRenewal(dial) {
    if (typeof this.#options.token !== "function") return;
    const left = Number(claims(dial.token).exp) * 1000 - Date.now();
    // A token that the gateway took, but that has run out by this device's clock, is renewed at a steady pace.
    const wait = left > 0 ? Math.min(Math.max(left * 0.75, 1000), DAY_MS) : 3 * BEAT_MS;
    dial.renewal = setTimeout(async () => {
      // If no token comes, the old one serves until the next try.
      const token = await this.#token().catch(() => dial.token);
      if (dial !== this.#dial) return;
      if (token !== dial.token) this.send({ type: "auth.refresh", token });
      dial.token = token;
      this.#planRenewal(dial);
    }, wait);
  }

  /**
   * @param {Dial} dial
   * @param {string} reason
   * @param {number} [code]
   */
  #lost(dial, reason, code) {
    if (dial !== this.#dial) return;
    if (code === INVALID || code === REPLACED) return this.#stop("closed", reason);
    if (code === UNAUTHORIZED) {
      this.#refused = { token: dial.token, reason };
      if (typeof this.#options.token !== "function") return this.#stop("unauthorized", reason);
    }
    this.close();
    const longest = Math.min(FIRST_WAIT_MS * 2 ** this.#failures++, LONGEST_WAIT_MS);
    this.#redial = setTimeout(() => this.open(), (longest * (1 + Math.random())) / 2);
    this.#options.onDown("reconnecting", reason, code);
  }

  /**
   * @param {Status} status
   * @param {string} reason
   */
  #stop(status, reason) {
    this.close();
    this.#options.onDown(status, reason);
  }
}

/**
 * What a JWT says, unchecked. Any other token says nothing.
 * @param {string} token
 * @returns {Record<string, unknown>}
 */
export function claims(token) {
  try {
    return Object(JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))));
  } catch {
    return {};
  }
}
