// Keeps a client's drafts within the rate that a gateway allows by default.

const PER_MINUTE = 30;

export class Drafts {
  /** The id of every draft, by which its refusal is known. */
  static ID = "message.draft";
  /** @type {number[]} */
  #times = [];

  /**
   * Counts a draft, or says that it is one too many. A withdrawal is free.
   * @param {string} text
   */
  admit(text) {
    if (!text.trim()) return true;
    const now = Date.now();
    this.#times = this.#times.filter((time) => now - time < 60_000);
    if (this.#times.length >= PER_MINUTE) return false;
    this.#times.push(now);
    return true;
  }
}
