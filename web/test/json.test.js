import assert from "node:assert/strict";
import { test } from "node:test";
import { Decimal, parseJSON, stringifyJSON } from "../client.js";

test("a number is a double only if that keeps its value", () => {
  for (const text of ["0", "-0", "1.50", "15e-1", "0.1", "9007199254740991", "0.30000000000000004", "1e+21", "1E-7", "0.00000000000000000000"]) assert.equal(parseJSON(text), Number(text));
  for (const text of ["9007199254740992", "-9007199254740993", "12345678901234567891"]) assert.equal(parseJSON(text), BigInt(text));
  for (const text of ["0.12345678901234567891", "9007199254740993.0", "1e400", "-1e-400", "1.2345678901234567891E19"]) assert.deepEqual(parseJSON(` [ ${text}]`), [new Decimal(text)]);
});

test("any digits come back as they went, and strings stay strings", () => {
  let seed = 1;
  const next = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const digits = () => Array.from({ length: 1 + next(25) }, () => 1 + next(9)).join("");
  for (let i = 0; i < 2000; i++) {
    const number = `${next(2) ? "-" : ""}${digits()}${next(2) ? `.${digits()}` : ""}`;
    const text = JSON.stringify(["\\", '"', `:${number}`, "$1", "\n"].filter(() => next(2)).join(""));
    const json = `{"__proto__":[${text},${number}],"e":true,${text}:${number}}`;
    assert.equal(stringifyJSON(parseJSON(json)), json);
  }
});

test("what is not JSON is refused", () => {
  for (const text of ["{12345678901234567891:1}", "012345678901234567891"]) assert.throws(() => parseJSON(text), SyntaxError);
  assert.throws(() => new Decimal('1,"admin":true'), /JSON number/);
  assert.equal(stringifyJSON(undefined), undefined);
});
