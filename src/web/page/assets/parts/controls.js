// Buttons, fields and tabs.

import { say } from "../core/data.js";
import { h } from "../core/dom.js";
import { redraw } from "../core/frame.js";
import { choose, param } from "../core/route.js";
import { icon } from "./icons.js";

/**
 * @import { Child, Props } from "../core/dom.js"
 * @import { IconName } from "./icons.js"
 */

/** The sections that the user has opened or closed. @type {Map<string, boolean>} */
const openings = new Map();

/**
 * @param {Child} label
 * @param {() => unknown} act
 * @param {Props} props
 */
export function button(label, act, props = {}) {
  const onclick = () => {
    act();
    redraw();
  };
  return h("button", { type: "button", onclick, ...props }, label);
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {string} key
 * @param {() => unknown} act
 * @param {Props} props
 */
export function iconButton(name, label, key, act, props = {}) {
  const tip = key ? `${label} (${key})` : label;
  return button(icon(name), act, { class: "tool", "aria-label": label, "data-tip": tip, ...props });
}

/**
 * @param {Child} label
 * @param {boolean} isOn
 * @param {() => unknown} flip
 * @param {Props} props
 */
export function chip(label, isOn, flip, props = {}) {
  return button(label, flip, { class: "chip", "aria-pressed": isOn, ...props });
}

/**
 * @param {string} label
 * @param {[string, string][]} options Values and their labels.
 * @param {string} value
 * @param {(value: string, element: HTMLInputElement) => unknown} pick
 */
export function select(label, options, value, pick) {
  return h(
    "select",
    { key: label, "aria-label": label, value, onchange: (_, element) => pick(element.value, element) },
    options.map(([own, text]) => h("option", { value: own }, text)),
  );
}

/**
 * A choice that is kept in the address.
 * @param {string} label
 * @param {string} name
 * @param {[string, string][]} options The first is the usual one.
 */
export function paramSelect(label, name, options) {
  return select(label, options, param(name) ?? options[0][0], (value) => choose({ [name]: value }));
}

/**
 * A text that is kept in the address as it is typed.
 * @param {string} label
 * @param {string} name
 * @param {Props} props
 */
export function paramField(label, name, props = {}) {
  return h(
    "label.field",
    { key: name },
    icon("search"),
    h("input", {
      type: "search",
      name,
      placeholder: label,
      "aria-label": label,
      autocomplete: "off",
      value: param(name) ?? "",
      oninput: (_, input) => choose({ [name]: input.value }),
      ...props,
    }),
  );
}

/**
 * @param {string} label
 * @param {{ name: string, label: string, title?: string | null }[]} choices
 * @param {string} chosen
 * @param {(name: string) => unknown} pick
 */
export function tabs(label, choices, chosen, pick) {
  /** @type {Props["onkeydown"]} */
  const onkeydown = (event, list) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const index = (choices.findIndex(({ name }) => name === chosen) + step + choices.length) % choices.length;
    event.preventDefault();
    list.querySelectorAll("button")[index].focus();
    pick(choices[index].name);
  };
  const tab = (/** @type {typeof choices[0]} */ { name, label, title }) =>
    button(label, () => pick(name), {
      role: "tab",
      title,
      "aria-selected": name === chosen,
      tabindex: name === chosen ? 0 : -1,
    });
  return h("div.tabs", { role: "tablist", "aria-label": label, onkeydown }, choices.map(tab));
}

/**
 * @param {string} id
 * @param {boolean} atFirst
 */
export function isOpen(id, atFirst = false) {
  return openings.get(`${param("run")} ${id}`) ?? atFirst;
}

/**
 * @param {string} id
 * @param {boolean} isNowOpen
 */
export function setOpen(id, isNowOpen) {
  openings.set(`${param("run")} ${id}`, isNowOpen);
  redraw();
}

/**
 * A section whose body is made only while it is open.
 * @param {string} id
 * @param {Child} label
 * @param {() => Child} body
 */
export function fold(id, label, body, atFirst = false) {
  const open = isOpen(id, atFirst);
  const opener = button(label, () => setOpen(id, !open), { class: "opener", "aria-expanded": open });
  return h("div.fold", { key: id }, opener, open && h("div.stack", body()));
}

/**
 * The first few items, and a button for the rest.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {number} count
 * @param {(item: T, index: number) => Child} draw
 */
export function firstOf(id, items, count, draw) {
  const isCut = items.length > count + 1 && !isOpen(id);
  const rest = isCut && button(`Show ${items.length - count} more`, () => setOpen(id, true), { class: "more" });
  return [(isCut ? items.slice(0, count) : items).map(draw), rest];
}

/** @param {string} command */
export function copyable(command) {
  // There is no clipboard for a page that is served unencrypted to another machine.
  const copy = () =>
    navigator.clipboard.writeText(command).then(
      () => say("Copied."),
      () => say("The browser refused to copy it."),
    );
  return h("span.line", h("code.command", command), isSecureContext && iconButton("copy", "Copy", "", copy));
}

/**
 * Lets the arrow keys walk the links of class `item` in a list.
 * @type {NonNullable<Props["onkeydown"]>}
 */
export function walkItems(event, list) {
  const items = /** @type {HTMLElement[]} */ ([...list.querySelectorAll(".item")]);
  const here = items.findIndex((item) => item === document.activeElement);
  const next = { ArrowDown: here + 1, j: here + 1, ArrowUp: here - 1, k: here - 1, Home: 0, End: items.length - 1 }[
    event.key
  ];
  if (next === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  items[next]?.focus();
}
