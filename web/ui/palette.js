/** Each of the --uni-* colours, where the page does not set it. */
export const PALETTE = {
  page: "light-dark(#f8f7f4, #141618)",
  surface: "light-dark(#ffffff, #1f2225)",
  text: "light-dark(#1d2124, #e9ebec)",
  muted: "light-dark(#62696e, #9ba3a9)",
  line: "light-dark(#e1dfd9, #32373b)",
  accent: "light-dark(#0d6e66, #62cfc0)",
  "on-accent": "light-dark(#ffffff, #08211e)",
  warning: "light-dark(#96560a, #f0b660)",
  danger: "light-dark(#b3362b, #f4948a)",
};
