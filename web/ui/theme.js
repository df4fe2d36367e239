// Styles are modules, so that the elements need no second request, and work
// from another origin, through a bundler and under a strict content policy.

import { PALETTE } from "./palette.js";

/** @type {(source: TemplateStringsArray, ...parts: string[]) => CSSStyleSheet} */
export function css(source, ...parts) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(String.raw(source, ...parts));
  return sheet;
}

/** The colours and controls that the app and both elements share. */
export const theme = css`
  :host, :root {
    ${Object.entries(PALETTE).map(([name, colour]) => `--${name}: var(--uni-${name}, ${colour});`).join("")}
    --tint: color-mix(in srgb, var(--accent) 12%, var(--surface));
    --shade: color-mix(in srgb, var(--text) 6%, transparent);
    --shadow: 0 1px 2px #0000000d, 0 6px 20px #0000000d;
    color: var(--text);
    line-height: 1.55;
    scrollbar-color: var(--line) transparent;
  }
  * { box-sizing: border-box; }
  [hidden], :host([hidden]) { display: none !important; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
  h1, h2, p, pre, dl, dd { margin: 0; }
  a { color: var(--accent); text-underline-offset: 0.15em; }
  code, pre { font: 0.875em/1.5 ui-monospace, "SF Mono", Menlo, Consolas, monospace; }
  pre { padding: 0.7em 0.9em; border-radius: 0.6em; background: var(--shade); white-space: pre-wrap; overflow-wrap: anywhere; }
  pre code { font: inherit; }
  uni-countdown { font-variant-numeric: tabular-nums; }

  button {
    flex: none; max-width: 100%; min-height: 2.5em; padding: 0.3em 1.1em;
    border: 1px solid var(--line); border-radius: 1.4em;
    background: var(--surface); color: var(--text);
    font: inherit; font-size: 0.9em; font-weight: 500; cursor: pointer;
  }
  button:disabled { opacity: 0.4; cursor: default; }
  button.primary { border-color: transparent; background: var(--accent); color: var(--on-accent); }
  button.round { display: grid; place-items: center; width: 2.5em; height: 2.5em; padding: 0; font-size: 1em; }
  button.plain { border-color: transparent; background: none; color: var(--muted); }
  @media (hover: hover) { button:enabled:hover { border-color: var(--accent); } }
  @media (pointer: coarse) { button { min-height: 44px; min-width: 44px; } }

  .icon { flex: none; width: 1.25em; height: 1.25em; fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
  .note { color: var(--muted); font-size: 0.85em; }
  .unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; user-select: none; }

  @keyframes pulse { 50% { opacity: 0.3; } }
  @media (prefers-reduced-motion: reduce) { *, ::before, ::after { animation: none !important; transition: none !important; } }
`;
