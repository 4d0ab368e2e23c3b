// A trace's text, with what was searched for marked.

import { h } from "../core/dom.js";
import { matcher, namedArguments } from "../core/find.js";
import { remembered } from "../core/frame.js";
import { param } from "../core/route.js";
import { button, isOpen, setOpen } from "./controls.js";
import { bytes, plural } from "./format.js";

/** @import { Child } from "../core/dom.js" */

const CHARS_A_LINE = 160;
const MAX_MARKS = 500;
const patternOf = remembered(matcher);

/**
 * @param {string} text
 * @param {string | null} wanted
 * @returns {Child}
 */
export function marked(text, wanted = param("find")) {
  if (!wanted) return text;
  const pieces = text.split(patternOf(wanted));
  const shown = pieces.slice(0, 2 * MAX_MARKS).map((piece, at) => (at % 2 ? h("mark", piece) : piece));
  return [shown, pieces.slice(2 * MAX_MARKS).join("")];
}

/** @param {string} text */
export function isFound(text) {
  const wanted = param("find");
  return wanted !== null && patternOf(wanted).test(text);
}

/**
 * A line of a search's results, which starts shortly before its match.
 * @param {string} text
 * @param {string} wanted
 * @param {number} lead
 */
export function excerpt(text, wanted, lead) {
  const start = text.search(patternOf(wanted)) - lead;
  return marked(start > 0 ? `…${text.slice(start).toWellFormed()}` : text.trim(), wanted);
}

/**
 * A title that keeps the name of the file at its end when it is cut.
 * @param {string} title
 */
export function keepingName(title) {
  const start = title.search(/\/[^\s/]{1,60}$/);
  const [head, tail] = start < 0 ? [title, ""] : [title.slice(0, start), title.slice(start)];
  return h("span.titled", { title }, h("span.cut", marked(head)), tail && h("span.name", marked(tail)));
}

/**
 * The start of a text, and a button for the rest. One that holds a match is whole.
 * @param {string} id
 * @param {string} text
 * @param {number} lines
 * @param {(text: string) => Child} draw
 */
function clamped(id, text, lines, draw) {
  const start = text
    .slice(0, lines * CHARS_A_LINE)
    .split("\n", lines)
    .join("\n");
  if (text.length - start.length < CHARS_A_LINE || isOpen(id) || isFound(text)) return draw(text);
  const count = text.trimEnd().split("\n").length;
  const label = `Show all ${count > lines ? plural(count, "line") : bytes(text.length)}`;
  return [draw(start), button(label, () => setOpen(id, true), { class: "more" })];
}

/**
 * @param {string} id
 * @param {string} text
 */
export function output(id, text, lines = 12) {
  return h(
    "div.output",
    clamped(id, text, lines, (shown) => h("pre", marked(shown.trimEnd()))),
  );
}

/**
 * What a person or a model wrote. Code, emphasis and headings in Markdown show as such; nothing becomes a link.
 * @param {string} id
 * @param {string} text
 */
export function prose(id, text, lines = 16) {
  const block = (/** @type {string} */ part, /** @type {number} */ at) =>
    at % 2 ? h("div.output", h("pre", part.trimEnd())) : h("p", styled(part.trim()));
  const draw = (/** @type {string} */ shown) =>
    isFound(shown) ? h("p", marked(shown)) : shown.split(/^ *```.*\n?/m).map(block);
  return h("div.prose", clamped(id, text, lines, draw));
}

/**
 * @param {string} text
 * @returns {Child}
 */
export function styled(text) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*|^#{1,6} .*$)/m).map((part, at) => {
    if (at % 2 === 0) return part;
    if (part.startsWith("`")) return h("code", part.slice(1, -1));
    return h("b", styled(part.startsWith("#") ? part.replace(/^[# ]+/, "") : part.slice(2, -2)));
  });
}

/**
 * @param {string} id
 * @param {unknown} input
 */
export function argumentList(id, input) {
  const pair = (/** @type {[string, string]} */ [name, value]) => [
    h("dt", marked(name)),
    h(
      "dd",
      clamped(`${id} ${name}`, value, 12, (shown) => h("pre", marked(shown))),
    ),
  ];
  return h("dl.arguments", namedArguments(input).map(pair));
}
