import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target", ".fuzz", "**/api.d.ts"] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  // tsc knows the browser's names, and checks them.
  { files: ["src/web/page/assets/**/*.js"], rules: { "no-undef": "off" } },
];
