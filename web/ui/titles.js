// The tools' titles, for approvals and call rows.

/** @import {Client} from "../client.js" */

const RETRY_MS = 10_000;

/**
 * Returns a function that gives a tool's title, or "" for none. A name that it
 * has not met has the list fetched again, since tools come and go.
 * @param {Client} client
 * @param {() => void} onChange
 * @returns {(tool: string) => string}
 */
export function toolTitles(client, onChange) {
  /** @type {Map<string, string>} */
  const titles = new Map();
  /** @type {Set<string>} */
  const met = new Set();
  let quietUntil = 0;

  async function ask() {
    quietUntil = Infinity;
    try {
      for (const { name, title = "" } of await client.listTools()) titles.set(name, title);
      quietUntil = 0;
      onChange();
    } catch {
      // Names serve until the next try.
      met.clear();
      quietUntil = performance.now() + RETRY_MS;
    }
  }

  return (tool) => {
    if (!titles.has(tool) && !met.has(tool) && performance.now() >= quietUntil) void ask();
    // The answer that is on its way serves for every name met meanwhile.
    if (quietUntil === Infinity) met.add(tool);
    return titles.get(tool) ?? "";
  };
}
