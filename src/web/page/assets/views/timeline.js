// The timeline: every record, as it arrives.

import { orLast, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { isExport, vocabulary } from "../core/embedded.js";
import { narrowScreen, remembered } from "../core/frame.js";
import { NO_CURSOR, choose, chosenSeq, numberParam, param } from "../core/route.js";
import { button, chip, isOpen, paramField, paramSelect, select, setOpen } from "../parts/controls.js";
import { bytes, clockTime, duration, exact } from "../parts/format.js";
import { cell, grid } from "../parts/grid.js";
import { empty, loading, scopeSelect } from "../parts/labels.js";
import { sourceRecord } from "../parts/record.js";
import { marked } from "../parts/text.js";
import { exportEvents, namesIn, shownEvents, useEvents } from "./events.js";

/** @type {[string, string][]} */
const WINDOWS = [
  ["", "All time"],
  ["30000", "Last 30 s"],
  ["60000", "Last minute"],
  ["300000", "Last 5 minutes"],
];
/** @type {[string, string][]} */
const EXPORT_FORMATS = [
  ["json", "JSON"],
  ["jsonl", "JSON Lines"],
  ["csv", "CSV"],
  ["md", "Markdown"],
  ["html", "HTML"],
];

/** The timelines that the user has scrolled away from their end. @type {Set<string>} */
const leftEnds = new Set();

const tallies = remembered((/** @type {Api.Event[]} */ events) => ({
  categories: Map.groupBy(events, (event) => /** @type {string} */ (event.category)),
  types: Map.groupBy(events, (event) => event.type),
  origins: [...new Set(events.flatMap((event) => event.originName ?? []))],
}));

/** Single events, and the heads of folded groups with their members. */
const foldedRows = remembered(
  (/** @type {Api.Event[]} */ events, /** @type {boolean} */ folds, /** @type {string | null} */ opened) => {
    /** @type {{ event: Api.Event, members?: Api.Event[] }[]} */
    const rows = [];
    const open = namesIn(opened);
    /** @type {Api.Event[]} */
    let members = [];
    for (const event of events) {
      const isFolded = folds && event.group !== null;
      if (isFolded && members[0]?.group !== event.group) rows.push({ event, members: (members = []) });
      if (isFolded) members.push(event);
      if (!isFolded || open.has(String(event.group))) rows.push({ event });
    }
    return rows;
  },
);

/**
 * @param {string} list A parameter.
 * @param {string} name
 */
function flipName(list, name) {
  const names = namesIn(param(list));
  if (!names.delete(name)) names.add(name);
  choose({ [list]: [...names].join("\n") });
}

/**
 * @param {Api.Outline} outline
 * @param {string} scope
 * @param {Api.Event[]} events
 * @param {Api.Event[]} shown
 */
function timelineFilters(outline, scope, events, shown) {
  const { categories, types, origins } = tallies(events);
  const counted = (/** @type {string} */ list, /** @type {string} */ name, /** @type {number} */ count) =>
    chip([name, " ", h("span.count", exact(count))], !namesIn(param(list)).has(name), () => flipName(list, name), {
      key: name,
      "data-is": name,
    });
  const formats = EXPORT_FORMATS.slice(0, isExport ? 1 : undefined);
  const exporter = select("Export", [["", "Export rows…"], ...formats], "", (format, element) => {
    element.value = "";
    exportEvents(outline.run.id, scope, shown, format);
  });
  return [
    h(
      "div.bar",
      paramField("Filter by text", "text"),
      h(
        "div.chips",
        vocabulary.categories.map(({ name }) => counted("hide", name, categories.get(name)?.length ?? 0)),
      ),
      button("Types", () => setOpen("types", !isOpen("types")), { "aria-expanded": isOpen("types") }),
      paramSelect("Time", "window", WINDOWS),
      origins.length > 0 &&
        paramSelect("Origin", "origin", [
          ["", "Any origin"],
          ...origins.map((name) => /** @type {[string, string]} */ ([name, name])),
        ]),
      scopeSelect(outline, scope),
      h(
        "div.chips.last",
        events.some((event) => event.group !== null) &&
          chip("Fold deltas", !param("unfold"), () => choose({ unfold: param("unfold") ? null : 1 })),
        param("cleared") && button("Restore", () => choose({ cleared: null }), { key: "restore" }),
        button("Clear", () => choose({ cleared: events.at(-1)?.seq }), {
          key: "clear",
          title: "Clears only the display",
        }),
        exporter,
      ),
    ),
    isOpen("types") &&
      h(
        "div.bar.types",
        [...types].map(([name, own]) => counted("hideTypes", name, own.length)),
      ),
  ];
}

/** @param {{ event: Api.Event, members?: Api.Event[] }} row */
function eventCells({ event, members }) {
  const arrow = namesIn(param("groups")).has(String(event.group)) ? "▾" : "▸";
  const summary = members ? `${arrow} ${event.type} × ${members.length} (${event.delta})` : event.summary;
  return [
    cell(".seq", event.seq),
    cell(".clock.dim.wide", clockTime(event.time)),
    cell(".size.dim.wide", duration(event.gapMs)),
    cell(
      ".type",
      h("span.dot", { "data-is": event.category, title: event.category }),
      h("span.cut", { title: event.type }, event.type),
    ),
    cell(".grow.cut", marked(summary, param("text"))),
    cell(".size.dim.wide", bytes((members ?? [event]).reduce((sum, member) => sum + member.bytes, 0))),
  ];
}

/**
 * @param {[string, string][]} columns The classes and the name of each.
 */
function columnHeads(columns) {
  return columns.map(([spec, name]) => h(`span${spec}`, { role: "columnheader" }, name));
}

/** @param {Api.Outline} outline */
export function timelineView(outline) {
  const scope = param("scope") ?? outline.scopes[0].scope;
  const events = useEvents(scope);
  if (!events) return loading();
  const current = param("text") ? use("matches", { scope, text: param("text") }) : undefined;
  const matches = param("text") ? orLast(`matches ${scope}`, current) : undefined;
  const shown = shownEvents(
    events,
    matches,
    param("hide"),
    param("hideTypes"),
    param("origin"),
    numberParam("window"),
    numberParam("cleared"),
  );
  const [rows, seq, id] = [
    foldedRows(shown, !param("unfold"), param("groups")),
    chosenSeq(),
    `events-${outline.run.id}-${scope}`,
  ];
  const selected =
    seq === null
      ? -1
      : rows.findLastIndex(({ event, members }) => event.seq <= seq && seq <= (members?.at(-1) ?? event).seq);
  const followsEnd = outline.live && seq === null && !leftEnds.has(id);
  const pick = (/** @type {number} */ index) => {
    // An open group's head has the seq of its first member, so the way up passes over it.
    const isHead = index === selected - 1 && rows[index].event === rows[selected].event;
    choose({ ...NO_CURSOR, scope, seq: rows[Math.max(0, index - +isHead)].event.seq });
  };
  const resume = () => {
    leftEnds.delete(id);
    choose(NO_CURSOR);
  };
  const list = grid({
    id,
    label: "Events",
    count: rows.length,
    selected,
    identity: String(seq),
    head: columnHeads([
      [".seq", "Seq"],
      [".clock.wide", "Time"],
      [".size.wide", "Gap"],
      [".type", "Type"],
      [".grow", "Summary"],
      [".size.wide", "Size"],
    ]),
    row: (index) => ({ cells: eventCells(rows[index]) }),
    pick,
    activate: (index) => (rows[index].members ? flipName("groups", String(rows[index].event.group)) : pick(index)),
    followsEnd,
    scrolled: (isAtEnd) => (isAtEnd ? leftEnds.delete(id) : leftEnds.add(id)),
  });
  const record =
    selected < 0 || seq === null
      ? !narrowScreen.matches && empty("Choose an event to see its record.")
      : sourceRecord(outline, rows[selected].event.scope, seq, "record");
  return [
    timelineFilters(outline, scope, events, shown),
    h(
      "div.columns.two",
      h("section.pane.events", { "aria-label": "Events" }, list),
      record && h("section.pane.record.scroll.pad", { "aria-label": "Record", tabindex: 0 }, record),
    ),
    h(
      "footer",
      h("span.grow", { role: "status" }, `${exact(shown.length)} of ${exact(events.length)} events`),
      outline.live && !followsEnd && button("Auto-scroll is paused: resume", resume),
    ),
  ];
}
