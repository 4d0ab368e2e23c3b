// The left pane: a row for each stage, and below them the findings or the hits of a search.

import { use } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { NO_CURSOR, choose, numberParam, param } from "../../core/route.js";
import { iconButton, walkItems } from "../../parts/controls.js";
import { plural } from "../../parts/format.js";
import { cell, grid } from "../../parts/grid.js";
import { empty, findingLink, kindLabel, loading } from "../../parts/labels.js";
import { excerpt, keepingName } from "../../parts/text.js";
import { chosenStops, moveBy, nextHit, useHits } from "./cursor.js";

const MAX_INDENTS = 4;

/**
 * @param {Api.Outline} outline
 * @param {Api.Anchor} anchor
 */
function stageTree({ stops, pageSize }, anchor) {
  const heading = (/** @type {number} */ stage) =>
    use("rows", { page: Math.floor(stage / pageSize) })?.[stage % pageSize];
  // The stage under the cursor is unfolded if it is a group, or if the cursor is inside it.
  const calls = heading(anchor.stage)?.members.length ?? 0;
  const members = calls > 1 || anchor.call !== null ? calls : 0;
  const cursorAt = (/** @type {number} */ index) => {
    const offset = index - anchor.stage - 1;
    if (offset >= 0 && offset < members) return { stage: anchor.stage, call: offset };
    return { stage: offset < 0 ? index : index - members, call: null };
  };
  const row = (/** @type {number} */ index) => {
    const { stage, call } = cursorAt(index);
    const own = heading(stage);
    if (!own) return { cells: cell(".dim", "…") };
    const member = call === null ? null : own.members[call];
    const cells = member
      ? [cell(".seq", member.seq), cell(member.failed ? ".grow.member.bad" : ".grow.member", keepingName(member.title))]
      : [
          cell(stops[stage] & chosenStops() ? ".seq.stop" : ".seq", own.seq),
          cell(".fixed", kindLabel(own)),
          cell(".grow", keepingName(own.title)),
        ];
    const style = { paddingLeft: `${8 + 12 * Math.min(own.depth, MAX_INDENTS)}px` };
    return { cells, props: { class: own.abandoned && "abandoned", style } };
  };
  const pick = (/** @type {number} */ index) => {
    const { stage, call } = cursorAt(index);
    moveBy(() => (call === null ? stage : { ...anchor, call }));
  };
  const selected = anchor.stage + (anchor.call === null ? 0 : anchor.call + 1);
  return grid({ id: "tree", label: "Stages", count: stops.length + members, selected, row, pick });
}

/** @param {string} wanted */
function hitList(wanted) {
  const [found, current] = [useHits(), numberParam("hit")];
  if (!found) return [h("h2.title", "Matches"), loading()];
  const { hits, total } = found;
  const row = (/** @type {number} */ index) => ({
    cells: [
      cell(".seq", hits[index].seq),
      cell(".grow.cut", excerpt(hits[index].excerpt, wanted, 12)),
      cell(".dim.fixed", hits[index].kind),
    ],
  });
  const pick = (/** @type {number} */ hit) => choose({ ...NO_CURSOR, scope: null, hit });
  const count =
    total > hits.length
      ? `The first ${hits.length} of ${plural(total, "match", "matches")}`
      : plural(total, "match", "matches");
  return [
    h(
      "div.line.title",
      h("h2.grow", { "aria-live": "polite" }, count),
      iconButton("up", "Previous match", "N", () => nextHit(-1)),
      iconButton("down", "Next match", "n", () => nextHit(1)),
    ),
    total === 0
      ? empty("No prompt, reply, argument or output holds that.")
      : grid({
          id: "hits",
          label: "Matches",
          count: hits.length,
          selected: current ?? -1,
          row,
          pick,
          activate: (hit) => choose({ ...NO_CURSOR, scope: null, hit, pane: null }),
        }),
  ];
}

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt} step
 */
export function treePane(outline, { anchor }) {
  const [wanted, { findings }] = [param("find"), outline];
  const findingList = findings.length > 0 && [
    h("h2.title", plural(findings.length, "finding")),
    h("div.scroll", { onkeydown: walkItems }, findings.map(findingLink)),
  ];
  return h(
    "section.pane.tree",
    { key: "tree", "aria-label": "Execution" },
    stageTree(outline, anchor),
    wanted ? h("div.below.hits", hitList(wanted)) : findingList && h("div.below", findingList),
  );
}
