"use strict";
// Building the page. Text only ever becomes a text node, so nothing in a trace is markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[]} Child */

/** Controls, and the marks that reorder or hide the text around them. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
const ROW_HEIGHT = 24;

/** @param {string} text */
function inert(text) {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, (char) => {
    const code = char.codePointAt(0) ?? 0;
    return code < 32 ? String.fromCodePoint(0x2400 + code) : `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/** @param {Child[]} children */
function nodes(children) {
  const present = children.flat().filter((child) => child !== null && child !== undefined && child !== false);
  return present.map((child) => (child instanceof Node ? child : inert(String(child))));
}

/**
 * @param {string} spec A tag and its classes, as in `div.line.dim`.
 * @param {Child[]} children
 */
function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  fill(element, ...children);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Record<string, string | number | boolean>} attributes
 */
function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {(event: MouseEvent) => unknown} action
 */
function onClick(element, action) {
  element.addEventListener("click", (event) => guard(() => action(event)));
  return element;
}

/**
 * @param {Child} label
 * @param {() => unknown} action
 */
function button(label, action, spec = "button") {
  return onClick(h(spec, label), action);
}

/**
 * @param {Child} label
 * @param {boolean} isOn
 * @param {(isOn: boolean) => unknown} changed
 */
function toggle(label, isOn, changed) {
  const element = button(label, () => {
    isOn = !isOn;
    set(element, { "aria-pressed": isOn });
    return changed(isOn);
  }, "button.toggle");
  return set(element, { "aria-pressed": isOn });
}

/**
 * @param {string[]} names
 * @param {string} open
 * @param {(name: string) => unknown} chosen
 */
function tabs(names, open, chosen, spec = "div.tabs") {
  const tab = (/** @type {string} */ name) => set(button(name, () => chosen(name)), { role: "tab", "aria-selected": name === open });
  return set(h(spec, names.map(tab)), { role: "tablist" });
}

/**
 * @param {string} label
 * @param {(value: string) => unknown} changed
 */
function input(label, changed, event = "input") {
  const element = set(document.createElement("input"), { type: "search", placeholder: label, "aria-label": label });
  element.addEventListener(event, () => guard(() => changed(element.value)));
  return element;
}

/**
 * @param {string} label
 * @param {string[][]} options Each a value and its text.
 * @param {(value: string) => unknown} changed
 */
function select(label, options, changed, value = "") {
  const element = set(document.createElement("select"), { "aria-label": label });
  fill(element, options.map(([key, text]) => set(h("option", text ?? key), { value: key })));
  element.value = value;
  element.addEventListener("change", () => guard(() => changed(element.value)));
  return element;
}

/**
 * Its content is made when it is first opened.
 * @param {Child} title
 * @param {() => Child | Promise<Child>} content
 */
function disclosure(title, content) {
  const body = h("div.stack");
  const element = h("details", h("summary", title), body);
  element.addEventListener("toggle", () => guard(async () => fill(body, await content())), { once: true });
  return element;
}

const errorBar = set(h("div.error"), { role: "alert", hidden: "" });

/** @param {() => unknown} work */
async function guard(work) {
  try {
    await work();
  } catch (error) {
    fill(errorBar, error instanceof Error ? error.message : String(error), " ", button("Dismiss", () => (errorBar.hidden = true)));
    errorBar.hidden = false;
  }
}

/** Tells the newest of several overlapping pieces of work, which alone may draw. */
function newest() {
  let count = 0;
  return () => {
    const own = ++count;
    return () => own === count;
  };
}

/** A list of any length, of which only the rows in sight exist. */
class Rows {
  /** @param {(index: number) => HTMLElement} row */
  constructor(row) {
    this.row = row;
    this.count = 0;
    this.inner = set(h("div.rows"), { role: "listbox" });
    this.element = h("div.scroll", this.inner);
    this.element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  draw(count = this.count) {
    this.count = count;
    this.inner.style.height = `${count * ROW_HEIGHT}px`;
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - 8);
    const end = Math.min(count, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 16);
    const rows = [];
    for (let index = first; index < end; index++) {
      const row = set(this.row(index), { role: "option" });
      row.style.top = `${index * ROW_HEIGHT}px`;
      rows.push(row);
    }
    fill(this.inner, rows);
  }

  /** @param {number} index */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(Math.max(scrollTop, (index + 2) * ROW_HEIGHT - clientHeight), (index - 1) * ROW_HEIGHT);
    this.draw();
  }

  isAtEnd() {
    return this.element.scrollTop + this.element.clientHeight >= this.count * ROW_HEIGHT - ROW_HEIGHT / 2;
  }
}
