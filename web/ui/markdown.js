// Parses the Markdown that models write into a tree of a few safe tags. HTML
// stays text, an image becomes a link, and a link goes only to the web or to mail.
// Nesting is capped, and no pattern backtracks over more than its own line.

/** @typedef {string | {tag: string, attributes?: Record<string, string>, children: Markup[]}} Markup */

const MAX_DEPTH = 12;

const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6}) /;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(?:[-*+]|(\d{1,9})[.)]) {1,4}/;

/** @type {(tag: string, children?: Markup[], attributes?: Record<string, string>) => Markup} */
const node = (tag, children = [], attributes) => (attributes ? { tag, attributes, children } : { tag, children });

/**
 * @param {string} text It may end anywhere, as a reply in flight does.
 * @returns {Markup[]}
 */
export function parse(text) {
  const lines = text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
  return blocks(lines, 0);
}

/**
 * Returns an address that is safe to link to, or "".
 * @param {string} address
 */
export function safeURL(address) {
  return /^(https?:\/\/|mailto:)/i.test(address) && URL.canParse(address) ? new URL(address).href : "";
}

/** @typedef {(lines: string[], at: number, depth: number) => [Markup, number] | undefined} Reader Returns a block and the line after it. */

/** @type {(lines: string[], depth: number) => Markup[]} */
function blocks(lines, depth) {
  if (depth > MAX_DEPTH) return [node("p", [lines.join("\n")])];
  const out = [];
  for (let at = 0; at < lines.length; ) {
    if (!lines[at].trim()) {
      at++;
      continue;
    }
    for (const read of [code, heading, rule, quote, list, table, paragraph]) {
      const found = read(lines, at, depth);
      if (!found) continue;
      out.push(found[0]);
      at = found[1];
      break;
    }
  }
  return out;
}

/** @type {(lines: string[], from: number, stop: (line: string, at: number) => boolean) => number} */
function until(lines, from, stop) {
  let at = from;
  while (at < lines.length && !stop(lines[at], at)) at++;
  return at;
}

/** @param {string} line */
const indent = (line) => line.length - line.trimStart().length;
/** @param {string} line */
const untab = (line) => line.replace(/^\t+/, (tabs) => "    ".repeat(tabs.length));
/** @param {string} line */
const isRule = (line) => /^(-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));
/** @param {string} line */
const interrupts = (line) => !line.trim() || isRule(line) || [FENCE, HEADING, QUOTE, ITEM].some((start) => start.test(line));

/** @type {Reader} */
function code(lines, at) {
  const [, margin, fence] = FENCE.exec(lines[at]) ?? [];
  if (!fence) return;
  const end = until(lines, at + 1, (line) => /^(`+|~+)$/.test(line.trim()) && line.trim().startsWith(fence));
  const body = lines.slice(at + 1, end).map((line) => line.slice(Math.min(margin.length, indent(line))));
  return [node("pre", [node("code", [body.join("\n")])]), end + 1];
}

/** @type {Reader} */
function heading(lines, at) {
  const match = HEADING.exec(lines[at]);
  if (!match) return;
  // The page has the only h1.
  return [node(`h${Math.min(match[1].length + 1, 6)}`, inline(lines[at].slice(match[0].length).trim())), at + 1];
}

/** @type {Reader} */
function rule(lines, at) {
  return isRule(lines[at]) ? [node("hr"), at + 1] : undefined;
}

/** @type {Reader} */
function quote(lines, at, depth) {
  const end = until(lines, at, (line) => !QUOTE.test(line));
  if (end === at) return;
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [node("blockquote", blocks(inner, depth + 1)), end];
}

/** @type {Reader} */
function list(lines, at, depth) {
  const first = ITEM.exec(lines[at]);
  if (!first) return;
  const items = [];
  /** @type {RegExpExecArray | null} */
  let item = first;
  while (item && !item[1] === !first[1] && !isRule(lines[at])) {
    const width = item[0].length;
    // Models indent by two spaces even under "1. ", where the standard asks for three.
    const inside = indent(lines[at]) + 2;
    const end = until(lines, at + 1, (line) => line.trim() !== "" && indent(untab(line)) < inside);
    const rest = lines.slice(at + 1, end).map(untab);
    const inner = [lines[at].slice(width), ...rest.map((line) => line.slice(Math.min(width, indent(line))))];
    items.push(node("li", blocks(inner, depth + 1)));
    at = end;
    item = ITEM.exec(lines[at] ?? "");
  }
  return [first[1] ? node("ol", items, { start: first[1] }) : node("ul", items), at];
}

/** @param {string} line */
function cells(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** @type {(lines: string[], at: number) => boolean} */
function startsTable(lines, at) {
  return lines[at].includes("|") && lines[at + 1]?.includes("|") && cells(lines[at + 1]).every((cell) => /^:?-+:?$/.test(cell));
}

/** @type {Reader} */
function table(lines, at) {
  if (!startsTable(lines, at)) return;
  const aligns = cells(lines[at + 1]).map((cell) => (!cell.endsWith(":") ? "left" : cell.startsWith(":") ? "center" : "right"));
  /** @type {(tag: string, line: string) => Markup} */
  const row = (tag, line) => {
    const made = cells(line).map((cell, i) => node(tag, inline(cell), { align: aligns[i] ?? "left" }));
    return node("tr", made);
  };
  const end = until(lines, at + 2, (line) => !line.includes("|"));
  const body = lines.slice(at + 2, end).map((line) => row("td", line));
  return [node("table", [node("thead", [row("th", lines[at])]), node("tbody", body)]), end];
}

/** @type {Reader} */
function paragraph(lines, at) {
  const end = until(lines, at + 1, (line, i) => interrupts(line) || startsTable(lines, i));
  const trimmed = lines.slice(at, end).map((line) => line.trim());
  return [node("p", inline(trimmed.join("\n"))), end];
}

const TOKEN = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|<https?:\/\/[^\s<>]+>|https?:\/\/[^\s<>[\]`*"]+/g;
const TARGET = /\(((?:[^\s()]|\([^\s()]*\))*)(?: "[^"\n]*")?\)/y;
const WORD = /[\p{L}\p{N}]/u;

/**
 * One pass over a run of text. An opening mark goes into the output as text,
 * and is taken out again if its closing mark comes.
 * @param {string} text
 */
function inline(text) {
  /** @type {Markup[]} */
  const out = [];
  /** @type {{mark: string, at: number}[]} */
  let open = [];
  const unclosedTicks = new Set();
  let at = 0;

  /** @param {string} mark */
  const opens = (mark) => {
    if (open.length < MAX_DEPTH) open.push({ mark, at: out.length });
    out.push(mark);
  };

  /** @param {string} ticks */
  const codeSpan = (ticks) => {
    const runs = /`+/g;
    runs.lastIndex = at;
    for (let run; !unclosedTicks.has(ticks) && (run = runs.exec(text)); ) {
      if (run[0] !== ticks) continue;
      out.push(node("code", [text.slice(at, run.index)]));
      at = runs.lastIndex;
      return;
    }
    unclosedTicks.add(ticks);
    out.push(ticks);
  };

  const closeLink = () => {
    const i = open.findLastIndex(({ mark }) => mark.endsWith("["));
    TARGET.lastIndex = at;
    const target = i < 0 ? null : TARGET.exec(text);
    if (!target) {
      if (i >= 0) open.splice(i, 1);
      out.push("]");
      return;
    }
    at = TARGET.lastIndex;
    const label = tidy(out.splice(open[i].at).slice(1));
    open = open.slice(0, i).filter(({ mark }) => !mark.endsWith("["));
    const href = safeURL(target[1]);
    out.push(href ? node("a", label.length ? label : [href], { href }) : node("span", label));
  };

  /** @type {(run: string, before: string, after: string) => void} */
  const emphasis = (run, before, after) => {
    const sign = run[0];
    if (sign === "~" ? run.length !== 2 : run.length > 3) return void out.push(run);
    // Marks inside a word or a product, as in snake_case or 2*3*4, are text.
    const within = sign === "_" ? WORD : /\d/;
    if (within.test(before) && within.test(after)) return void out.push(run);
    while (run && before.trim()) {
      const i = open.findLastIndex(({ mark }) => mark[0] === sign);
      if (i < 0) break;
      const opener = open[i];
      const used = Math.min(opener.mark.length, run.length, 2);
      const inner = tidy(out.splice(opener.at + 1));
      out[opener.at] = opener.mark = opener.mark.slice(used);
      open.length = opener.mark ? i + 1 : i;
      out.push(node(sign === "~" ? "del" : used === 2 ? "strong" : "em", inner));
      run = run.slice(used);
    }
    if (run && after.trim()) opens(run);
    else out.push(run);
  };

  /** @type {(token: string, start: number) => void} */
  const bareLink = (token, start) => {
    let address = token.slice(1, -1);
    if (token[0] !== "<") {
      const trailing = token.includes("(") ? ".,;:!?'_~" : ".,;:!?'_~)";
      while (trailing.includes(text[at - 1])) at--;
      address = text.slice(start, at);
    }
    const href = open.some(({ mark }) => mark.endsWith("[")) ? "" : safeURL(address);
    out.push(href ? node("a", [address], { href }) : address);
  };

  for (let match; (TOKEN.lastIndex = at), (match = TOKEN.exec(text)); ) {
    const [token] = match;
    out.push(text.slice(at, match.index));
    at = match.index + token.length;
    if (token[0] === "\\") out.push(token[1]);
    else if (token[0] === "`") codeSpan(token);
    else if (token.endsWith("[")) opens(token);
    else if (token === "]") closeLink();
    else if ("*_~".includes(token[0])) emphasis(token, text.charAt(match.index - 1), text.charAt(at));
    else bareLink(token, match.index);
  }
  out.push(text.slice(at));
  return tidy(out);
}

/**
 * Joins neighbouring strings, and drops empty ones.
 * @param {Markup[]} parts
 */
function tidy(parts) {
  /** @type {Markup[]} */
  const out = [];
  for (const part of parts) {
    const last = out.at(-1);
    if (typeof part === "string" && typeof last === "string") out[out.length - 1] = last + part;
    else if (part) out.push(part);
  }
  return out;
}
