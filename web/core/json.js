// JSON that keeps every digit. Node 20 lacks JSON.rawJSON, so a number that a
// double cannot hold passes through the built-in functions as a marked string.

import { randomID } from "./id.js";

// It never leaves this module, so no text can pose as a number.
const MARK = `#${randomID()}#`;
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");
const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;
// A double holds any 15 digits that have no exponent.
const SUSPECT = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+e)/i;

/** A number with a fraction or an exponent, which a double would round. It converts as its text does, so + never rounds it. */
export class Decimal {
  /** @param {string} text A JSON number, such as "0.12345678901234567891". */
  constructor(text) {
    if (!NUMBER.test(text)) throw new TypeError('A Decimal is made from a JSON number in a string, such as "0.5".');
    /** @readonly */
    this.text = String(text);
    Object.freeze(this);
  }

  toString() {
    return this.text;
  }

  toJSON() {
    return this.text;
  }
}

/**
 * @param {unknown} value
 * @returns {value is number | bigint | Decimal}
 */
export const isNumber = (value) => typeof value === "number" || typeof value === "bigint" || value instanceof Decimal;

/**
 * One spelling for each magnitude, so that 1.50 and 15e-1 compare equal.
 * @param {string} number
 */
function magnitude(number) {
  const [, whole = "", fraction = "", exponent = "0"] = NUMBER.exec(number) ?? [];
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return end ? `${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}` : "0";
}

/** @param {string} number */
const isWhole = (number) => !/[.e]/i.test(number);

/** @param {string} number */
const fits = (number) => (isWhole(number) ? Number.isSafeInteger(Number(number)) : magnitude(number) === magnitude(String(Number(number))));

/**
 * As JSON.parse, but an integer beyond Number.MAX_SAFE_INTEGER is a bigint, and any other number that would be rounded is a Decimal.
 * @param {string} json
 * @returns {any}
 */
export function parseJSON(json) {
  const rounded = JSON.parse(json);
  if (!SUSPECT.test(json)) return rounded;
  let quoted = false;
  const marked = json.replace(/\\.|"|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') quoted = !quoted;
    else if (!quoted && !fits(token)) return `"${MARK}${token}"`;
    return token;
  });
  return JSON.parse(marked, (_, value) => {
    if (typeof value !== "string" || !value.startsWith(MARK)) return value;
    const number = value.slice(MARK.length);
    return isWhole(number) ? BigInt(number) : new Decimal(number);
  });
}

/**
 * As JSON.stringify, but a bigint or a Decimal is written as a number, digit for digit.
 * @param {unknown} value
 * @param {(key: string, value: any) => unknown} [replacer] It is not given those two.
 * @param {number} [indent]
 * @returns {string}
 */
export function stringifyJSON(value, replacer = (_, value) => value, indent) {
  /** @type {(this: any, key: string, value: unknown) => unknown} */
  function mark(key, value) {
    // The holder has the value as it was before any toJSON.
    const exact = [this[key], value].find((form) => typeof form === "bigint" || form instanceof Decimal);
    return exact === undefined ? replacer(key, value) : `${MARK}${exact}`;
  }
  return JSON.stringify(value, mark, indent)?.replace(MARKED, "$1");
}
