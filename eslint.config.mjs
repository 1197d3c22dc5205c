import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["report/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**", "bench/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
