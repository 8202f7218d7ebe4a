import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["pkg/", "target/", "test-results/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["www/**/*.js"],
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, wasm_bindgen: "readonly", newUnpacker: "readonly", BUILD: "readonly" },
    },
  },
  {
    // Tests and benchmarks run in Node, and send functions to the page.
    files: ["**/*.mjs"],
    languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser, tracedrop: "readonly" } },
  },
];
