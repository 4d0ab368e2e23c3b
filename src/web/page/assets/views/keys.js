// What the keys do, and the list of them.

import { h } from "../core/dom.js";
import { iconButton } from "../parts/controls.js";

/** @typedef {{ keys: string[], label: string, act: (index: number) => unknown }} Binding `index` is that of the key. */

/** @type {Record<string, string>} */
const KEY_NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", " ": "Space", Escape: "Esc" };

/**
 * @param {KeyboardEvent} event
 * @param {Binding[]} bindings
 */
export function pressKey(event, bindings) {
  const { target, key } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement))
    return;
  if (target.closest("input:not([type=checkbox]), select, dialog")) return void (key === "Escape" && target.blur());
  if ((key === "Enter" && target.closest("a, button")) || (key === " " && target.closest("button, input"))) return;
  const binding = bindings.find(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  binding.act(binding.keys.indexOf(key));
}

export function showKeys() {
  document.querySelector("dialog")?.showModal();
}

/** @param {Binding[]} bindings */
export function keysDialog(bindings) {
  const close = () => document.querySelector("dialog")?.close();
  const row = (/** @type {Binding} */ { keys, label }) => [
    h(
      "dt",
      keys.map((key) => h("kbd", KEY_NAMES[key] ?? key)),
    ),
    h("dd", label),
  ];
  return h(
    "dialog",
    { "aria-label": "Keys", onclick: ({ target }, dialog) => target === dialog && close() },
    h(
      "div.pad.stack",
      h("div.line", h("h2.grow", "Keys"), iconButton("close", "Close", "Esc", close)),
      h("dl.facts", bindings.map(row)),
    ),
  );
}
