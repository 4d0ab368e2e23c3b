// Small pieces that several views show.

import { h } from "../core/dom.js";
import { anchorParams, choose, linkWith, NO_CURSOR, seqParams } from "../core/route.js";
import { select } from "./controls.js";
import { NOT_RECORDED, capitalised, duration } from "./format.js";
import { keepingName, styled } from "./text.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { Params } from "../core/route.js"
 */

/**
 * @param {string} word The data's own, by which the sheet colours it.
 * @param {string} text
 */
export function badge(word, text = word) {
  return h("span.badge", { "data-is": word }, text);
}

/** @param {Child} text */
export function empty(text) {
  return h("p.empty", text);
}

export function loading() {
  return h("p.empty.loading", "Loading…");
}

/** @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h(
    "dl.facts",
    pairs.map(([name, value]) => [h("dt", name), value === null ? h("dd.dim", NOT_RECORDED) : h("dd", value)]),
  );
}

/**
 * @param {string} title
 * @param {Child[]} body
 */
export function panel(title, ...body) {
  return h("section.panel", { key: title, "aria-label": title }, h("h2", title), body);
}

/** @param {[string, string, Child][]} figures A name, a value and a remark for each. */
export function tiles(figures) {
  return h(
    "div.tiles",
    figures.map(([name, value, remark]) => h("div.tile", h("span.dim", name), h("b", value), h("span.dim", remark))),
  );
}

/**
 * @param {Api.Anchor | null} anchor
 * @param {Params} more
 */
export function anchorLink(anchor, more = {}) {
  return anchor && linkWith({ ...anchorParams(anchor), pane: null, ...more });
}

/**
 * @param {string} scope
 * @param {number} seq
 * @param {string | null} [about]
 */
export function stepLink(scope, seq, about) {
  return linkWith({ ...seqParams(scope, seq, about), pane: null });
}

/**
 * @param {string} scope
 * @param {number} seq
 * @param {string | null} [about]
 */
export function seqLink(scope, seq, about) {
  return h(
    "a.seq",
    { href: stepLink(scope, seq, about), title: `Go to seq ${seq}${scope === "space" ? "" : ` of ${scope}`}` },
    seq,
  );
}

/**
 * @param {string} path
 * @param {Params} cursor Where to put it; without one it stays.
 */
export function fileLink(path, cursor = {}, shown = path) {
  return h(
    "a.file.item",
    { href: linkWith({ ...cursor, view: "debugger", tab: "files", pane: "inspector", file: path }) },
    keepingName(shown),
  );
}

/** @param {{ kind: Api.StageKind, status: Api.CallStatus | null }} stage */
export function kindLabel({ kind, status }) {
  return h("span.kind", { "data-is": kind, "data-status": status }, capitalised(kind));
}

/** @param {{ status: Api.CallStatus | null, exitCode?: number | null, durationMs: number | null }} call */
export function outcome({ status, exitCode, durationMs }) {
  const isRemarkable = status !== null && status !== "ok" && status !== "unknown";
  return [
    isRemarkable && badge(status, exitCode ? `${status}, exit ${exitCode}` : status),
    h("span.figure.dim", duration(durationMs)),
  ];
}

/** @param {{ added?: number | null, removed?: number | null } | null} counts */
export function lineCounts(counts) {
  return (
    typeof counts?.added === "number" &&
    h("span.figure", h("span.good", `+${counts.added}`), " ", h("span.bad", `−${counts.removed}`))
  );
}

/** @param {Api.PlanItem[]} items */
export function planList(items) {
  const item = (/** @type {Api.PlanItem} */ { status, text }) =>
    h(
      "li",
      { "data-is": status },
      h("span.box", { role: "img", "aria-label": status.replace("_", " ") }),
      h("span", text),
    );
  return h("ul.plan", items.map(item));
}

/** @param {Api.PlacedFinding} finding */
export function findingLink({ severity, code, message, seq, scope, evidence, anchor }) {
  const href = anchorLink(anchor) ?? stepLink(scope, seq);
  return h(
    "a.item.finding",
    { href },
    badge(severity, code),
    " ",
    styled(message),
    h("span.dim", ` · seq ${seq}, ${evidence}`),
  );
}

/** @param {Api.Outline} outline */
export function scopeOptions({ scopes }) {
  return scopes.map(({ scope, task }) => {
    const name = scope === "space" ? "Main agent" : `${scope.slice(0, 14)}${task ? `: ${task.slice(0, 50)}` : ""}`;
    return /** @type {[string, string]} */ ([scope, name]);
  });
}

/**
 * @param {Api.Outline} outline
 * @param {string} chosen
 */
export function scopeSelect(outline, chosen) {
  const pick = (/** @type {string} */ scope) => choose({ ...NO_CURSOR, scope, cleared: null });
  return outline.scopes.length > 1 && select("Agent", scopeOptions(outline), chosen, pick);
}

/** @param {string} scope */
export function scopeFlag(scope) {
  return scope === "space" ? "" : ` --scope '${scope.replaceAll("'", "'\\''")}'`;
}
