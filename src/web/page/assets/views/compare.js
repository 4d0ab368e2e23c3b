// Two runs side by side, from where they part.

import { use, useRoute } from "../core/data.js";
import { h } from "../core/dom.js";
import { linkTo, param } from "../core/route.js";
import { firstOf, fold, paramSelect, walkItems } from "../parts/controls.js";
import { diffLines } from "../parts/diff.js";
import { compact, date, dollars, dotted, duration, exact, plural } from "../parts/format.js";
import { badge, empty, kindLabel, lineCounts, loading, outcome, panel } from "../parts/labels.js";
import { keepingName } from "../parts/text.js";

/** @type {[string, (side: Api.Side) => string][]} */
const MEASURES = [
  ["Steps", (side) => exact(side.steps)],
  ["Tool calls", (side) => dotted(exact(side.toolCalls), !!side.failedToolCalls && `${side.failedToolCalls} failed`)],
  ["Tokens", (side) => compact(side.tokens)],
  ["Cost", (side) => dollars(side.cost)],
  ["Elapsed", (side) => duration(side.durationMs) || "–"],
  ["Last tests", (side) => side.tests ?? "–"],
  ["Findings", (side) => side.findings.join(", ") || "none"],
];

/**
 * @param {string} letter
 * @param {Api.Side} side
 */
function sidePanel(letter, side) {
  const run = use("outline", {}, side.run)?.run;
  return h(
    "section.panel",
    h(
      "div",
      h("h2.line", badge("note", letter), h("a.cut", { href: linkTo({ run: side.run }) }, run?.title ?? side.run)),
      h("span.dim", dotted(side.run, run?.agent, run && date(run.updatedAt))),
    ),
    h(
      "dl.facts",
      MEASURES.map(([name, text]) => [h("dt", name), h("dd", text(side))]),
    ),
  );
}

/**
 * @param {Api.Comparison} comparison
 * @param {Api.Change} change
 * @param {string} id
 * @param {boolean} isOpenAtFirst
 */
function changeRow(comparison, change, id, isOpenAtFirst) {
  const half = (/** @type {"a" | "b"} */ side) => {
    const step = change[side];
    if (!step) return h("div.half.absent");
    const href = linkTo({
      run: comparison[side].run,
      view: "debugger",
      scope: step.scope,
      seq: step.seq,
      about: step.title,
    });
    return h(
      "a.half.item.line",
      { href },
      h("span.seq", step.seq),
      kindLabel(step),
      h("span.grow", keepingName(step.title)),
      outcome({ status: step.status, durationMs: null }),
    );
  };
  const told = (change.a ?? change.b)?.status ? "Result" : "Text";
  const diffs = Object.entries({ Arguments: change.arguments, [told]: change.result }).map(
    ([name, diff]) =>
      diff &&
      fold(
        `${id} ${name}`,
        [`${name} `, lineCounts(diff)],
        () => h("div.diff", diffLines(`${id} ${name} lines`, diff)),
        isOpenAtFirst,
      ),
  );
  return h("div.change", h("div.halves", half("a"), half("b")), diffs);
}

/**
 * @param {Api.Comparison} comparison
 * @param {Api.FileChange} file
 */
function differingFile(comparison, { path, changedInA, changedInB, diff }) {
  const open = (/** @type {"a" | "b"} */ side) => {
    const { run } = comparison[side];
    const last = use("outline", {}, run)?.scopes[0].head;
    return h(
      "a.fixed",
      { href: linkTo({ run, view: "debugger", seq: last || null, pane: "inspector", file: path }) },
      `in ${side.toUpperCase()}`,
    );
  };
  return h(
    "div.diff",
    h(
      "div.line.caption",
      h("span.grow.mono", keepingName(path)),
      changedInA && open("a"),
      changedInB && open("b"),
      lineCounts(diff),
    ),
    diffLines(`compared ${path}`, diff, 12),
  );
}

export function compareView() {
  const [a, b] = [param("a"), param("b")];
  if (!a || !b) return empty(h("a", { href: linkTo({ a, b }) }, "Pick two runs in the list to compare them."));
  const comparison = useRoute("compare", { a, b, by: param("by") });
  if (!comparison) return loading();
  const { firstDivergence, changes, files, commonSteps } = comparison;
  return [
    h(
      "div.bar",
      paramSelect("Basis", "by", [
        ["", "The usual basis"],
        ["call", "By each call"],
        ["kind", "By kinds of step"],
      ]),
      h("a.button", { href: linkTo({ view: "compare", a: b, b: a, by: param("by") }) }, "Swap"),
      h(
        "span.dim",
        comparison.same
          ? "The two runs are the same."
          : `They part after ${plural(commonSteps, "common step")}, by ${comparison.by}.`,
      ),
    ),
    h(
      "div.scroll.page",
      { key: "compare", onkeydown: walkItems },
      h("div.halves", sidePanel("A", comparison.a), sidePanel("B", comparison.b)),
      firstDivergence && panel("First divergence", changeRow(comparison, firstDivergence, `${a} ${b} first`, true)),
      changes.length > 0 &&
        panel(
          plural(changes.length, "difference"),
          firstOf(`${a} ${b} changes`, changes, 60, (change, at) =>
            changeRow(comparison, change, `${a} ${b} ${at}`, false),
          ),
        ),
      files.length > 0 &&
        panel(
          "Files left differently",
          firstOf(`${a} ${b} files`, files, 20, (file) => differingFile(comparison, file)),
        ),
    ),
  ];
}
