import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target", ".fuzz"] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  {
    // These files are joined into one script, so tsc checks the names that they share.
    files: ["src/web/page/assets/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
];
