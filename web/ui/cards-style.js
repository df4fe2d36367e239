import { css } from "./theme.js";

export const cardsStyle = css`
  :host { display: block; overflow: hidden auto; scrollbar-width: thin; }
  .stack { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.8em; padding: 1em; }
  .stack:empty { padding: 0; }

  .card {
    position: relative; min-height: 3.3em; padding: 0.85em 1.1em;
    border: 1px solid var(--line); border-radius: 1em; background: var(--surface); box-shadow: var(--shadow);
    overflow-wrap: anywhere; touch-action: pan-y pinch-zoom;
    animation: arrive 0.2s ease-out; transition: translate 0.2s, opacity 0.2s;
  }
  .card.dragged { transition: none; user-select: none; cursor: grabbing; }
  /* The button sits on the corner, so that no template has to leave room for it. */
  .card > button.round { position: absolute; top: -0.45em; right: -0.45em; width: 1.6em; height: 1.6em; min-width: 0; min-height: 0; border-color: var(--line); background: var(--surface); }
  .card > button::after { content: ""; position: absolute; inset: -0.55em; }
  .close { width: 1em; height: 1em; }
  .body { display: grid; gap: 0.25em; }
  h2 { display: flex; align-items: center; gap: 0.4em; font-size: 1em; font-weight: 600; }
  p { white-space: pre-wrap; }
  img { max-width: 100%; max-height: 14em; margin-block: 0.3em; border-radius: 0.6em; }
  uni-countdown { color: var(--accent); font-size: 2.4em; line-height: 1.15; letter-spacing: -0.02em; }

  .html { padding: 0; }
  iframe { display: block; width: 100%; height: 1px; max-height: 40em; border: 0; border-radius: 1em; color: light-dark(#000, #fff); }
  .fallback { padding: 0.85em 1.1em; }

  .alarm { border-color: var(--warning); background: color-mix(in srgb, var(--warning) 10%, var(--surface)); }
  .alarm .bell { color: var(--warning); transform-origin: 50% 15%; animation: ring 2s infinite; }

  @keyframes arrive { from { opacity: 0; transform: translateY(-0.5em); } }
  @keyframes ring { 5%, 15%, 25% { rotate: 16deg; } 10%, 20%, 30% { rotate: -16deg; } 35% { rotate: 0deg; } }
`;
