import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["types"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  // The client also runs in Node, so only the app and the elements may use the page.
  { files: ["client.js", "core/**"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["app.js", "elements.js", "app/**", "audio/**", "sandbox/**", "ui/**"], languageOptions: { globals: globals.browser } },
  { files: ["audio/worklet.js"], languageOptions: { globals: globals.audioWorklet } },
  { files: ["test/**"], languageOptions: { globals: globals.node } },
  // The scripts outside this folder, which .ci/run lints from the root.
  { files: ["internal/bench/**", "tool/**"], languageOptions: { globals: globals.node } },
  { files: ["session/**"], languageOptions: { globals: { uni: "readonly" } } },
];
