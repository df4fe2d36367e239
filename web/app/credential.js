// This browser's sign-in: where it is kept, how a link gives it, and how it renews itself.

import { request } from "../core/http.js";
import { claims } from "../core/link.js";
import { store, stored } from "./storage.js";

export const gateway = new URL("..", import.meta.url);
// Two gateways may be mounted on one origin.
export const TOKEN_KEY = `unirealtime.token:${gateway.pathname}`;

const HOUR_MS = 3_600_000;

export const storedToken = () => stored(TOKEN_KEY);

/**
 * Keeps a token for reloads and other tabs. The empty one signs them out.
 * @param {string} token
 */
export const storeToken = (token) => store(TOKEN_KEY, token);

/**
 * Returns the token that a sign-in link holds, or that a link for adding a device gives.
 * @param {string} link
 * @returns {Promise<string | undefined>}
 */
export async function follow(link) {
  const fields = new URLSearchParams(link.split("#")[1]);
  const code = fields.get("pair")?.trim();
  if (!code) return fields.get("token")?.trim();
  const response = await request(new URL("v1/pair", gateway), code, "POST", { name: deviceName() });
  return (await response.json()).token;
}

function deviceName() {
  const agent = navigator.userAgent;
  /** @param {Record<string, string>} names */
  const first = (names) => Object.entries(names).find(([mark]) => agent.includes(mark))?.[1];
  const mac = navigator.maxTouchPoints > 1 ? "iPad" : "Mac"; // an iPad says that it is a Mac
  const system = first({ iPhone: "iPhone", iPad: "iPad", Android: "Android", CrOS: "ChromeOS", Macintosh: mac, Windows: "Windows", Linux: "Linux" });
  const browser = first({ Firefox: "Firefox", Edg: "Edge", Chrome: "Chrome", Safari: "Safari" });
  return [browser ?? "Browser", system].filter(Boolean).join(" on ");
}

/** A token. That of an added device is renewed at once and then daily, long before it expires. */
export class Credential {
  #renewed = 0;
  #timer;

  /** @param {string} token */
  constructor(token) {
    this.token = token;
    if (!claims(token).unirealtime_paired) return;
    void this.#renew();
    // Looking each hour makes up for a failed try, and for time spent asleep.
    this.#timer = setInterval(() => Date.now() - this.#renewed > 24 * HOUR_MS && this.#renew(), HOUR_MS);
  }

  stop() {
    clearInterval(this.#timer);
  }

  async #renew() {
    try {
      const { token } = await (await request(new URL("v1/me/token", gateway), this.token, "POST")).json();
      // Another sign-in may have taken this one's place.
      if (claims(storedToken()).device === claims(token).device) storeToken(token);
      this.token = token;
      this.#renewed = Date.now();
    } catch {
      // The old token still serves. If it was revoked, the socket says so.
    }
  }
}
