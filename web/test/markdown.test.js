import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../ui/markdown.js";

const show = (m) => (typeof m === "string" ? m : `${m.tag}${m.attributes?.href ? `=${m.attributes.href}` : ""}{${m.children.map(show).join("")}}`);

for (const [text, want] of [
  ["a **b** *c* ~~d~~ `e*f*`", "p{a strong{b} em{c} del{d} code{e*f*}}"],
  ["***a*** **b *c* d** _e_", "p{em{strong{a}} strong{b em{c} d} em{e}}"],
  ["snake_case_name, 2*3*4, a * b, \\*c\\*", "p{snake_case_name, 2*3*4, a * b, *c*}"],
  ["**half a repl", "p{**half a repl}"],
  ["\uFEFF# One\r\ntwo\r\nthree\r\n\r\n---", "h2{One}p{two\nthree}hr{}"],
  ["```js\n<b>\n\n  **x**\n```\nafter", "pre{code{<b>\n\n  **x**}}p{after}"],
  ["```\nstill open", "pre{code{still open}}"],
  ["1. a\n  - b\n\n2. c\n\t- d\n- e", "ol{li{p{a}ul{li{p{b}}}}li{p{c}ul{li{p{d}}}}}ul{li{p{e}}}"],
  ["> a\n> > b", "blockquote{p{a}blockquote{p{b}}}"],
  ["x\n| a | b |\n|---|--:|\n| 1 \\| 2 | 3 |", "p{x}table{thead{tr{th{a}th{b}}}tbody{tr{td{1 | 2}td{3}}}}"],
  ["[**a**](https://a.test/b_(c))", "p{a=https://a.test/b_(c){strong{a}}}"],
  ["[1] (see https://a.test/x_y).", "p{[1] (see a=https://a.test/x_y{https://a.test/x_y}).}"],
  ["<img src=x onerror=alert(1)>", "p{<img src=x onerror=alert(1)>}"],
  ["![cat](https://a.test/cat.png)", "p{a=https://a.test/cat.png{cat}}"],
  ["[a](JavaScript:alert(1))[b](data:text/html,x)[c](//a.test)[d](/v1/ws)", "p{span{a}span{b}span{c}span{d}}"],
]) {
  test(JSON.stringify(text), () => assert.equal(parse(text).map(show).join(""), want));
}

const pieces = ["*", "**", "_", "~~", "`", "```", "[", "![", "]", "](", ")", "> ", "- ", "1. ", "# ", "|", "-|-", "\n", " ", "\\", "x", "https://a.test", "javascript:", "<"];
const tags = new Set("p h2 h3 h4 h5 h6 hr pre code blockquote ul ol li table thead tbody tr th td a span em strong del".split(" "));

function check(markup, depth = 0) {
  if (typeof markup === "string") return;
  assert.ok(tags.has(markup.tag) && depth < 80, `${markup.tag} at depth ${depth}`);
  if (markup.tag === "a") assert.match(markup.attributes.href, /^https:\/\//);
  for (const child of markup.children) check(child, depth + 1);
}

test("any text gives known tags and safe links", () => {
  let seed = 1;
  const piece = () => pieces[(seed = (seed * 48271) % 2147483647) % pieces.length];
  for (let i = 0; i < 3000; i++) parse(Array.from({ length: 30 }, piece).join("")).forEach((block) => check(block));
});

test("nesting is capped", () => {
  for (const open of ["> ", "- ", "*a ", "***a ", "[", "[*a "]) {
    parse(`${open.repeat(5000)}x${"* b*](x)".repeat(5000)}`).forEach((block) => check(block));
  }
});
