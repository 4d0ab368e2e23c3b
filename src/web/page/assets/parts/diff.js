// Differences between texts.

import { h } from "../core/dom.js";
import { firstOf } from "./controls.js";
import { fileLink, lineCounts } from "./labels.js";
import { marked } from "./text.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { Params } from "../core/route.js"
 */

/**
 * @param {string} id
 * @param {Api.LineDiff | null} diff
 */
export function diffLines(id, diff, count = 30) {
  const lines = (diff?.hunks ?? []).flatMap(({ newStart, lines }, at) => {
    let next = newStart;
    const numbered = lines.map(({ mark, text }) => ({
      mark,
      text,
      number: next === null || mark === "removed" ? "" : next++,
    }));
    return at > 0 ? [{ mark: "gap", text: "", number: "⋯" }, ...numbered] : numbered;
  });
  return firstOf(id, lines, count, ({ mark, text, number }) =>
    h(`div.code.${mark}`, h("span.number", number), h("pre", marked(text.replace(/\r$/, "")))),
  );
}

/**
 * @param {string} id
 * @param {Api.FileDiff} change
 * @param {{ cursor?: Params, lead?: Child, count?: number }} options `cursor` is where the file's name leads.
 */
export function fileDiff(id, { path, applied, effect, note, diff }, { cursor, lead, count }) {
  return h(
    "div.diff",
    h(
      "div.line.caption",
      lead,
      fileLink(path, cursor),
      h("span.dim.grow.fixed", applied ? effect : "not applied"),
      lineCounts(diff),
    ),
    note && h("p.caption.dim", note),
    diffLines(id, diff, count),
  );
}
