// The right pane: the run as it stood at the cursor.

import { orLast, use } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { vocabulary } from "../../core/embedded.js";
import { readable } from "../../core/find.js";
import { choose, numberParam, param } from "../../core/route.js";
import { button, firstOf, tabs, walkItems } from "../../parts/controls.js";
import { fileDiff } from "../../parts/diff.js";
import { NOT_RECORDED, capitalised, exact } from "../../parts/format.js";
import { badge, empty, fileLink, lineCounts, loading, outcome, planList, seqLink } from "../../parts/labels.js";
import { sourceRecord } from "../../parts/record.js";
import { contextUsage, toolList } from "../../parts/request.js";
import { output, styled } from "../../parts/text.js";
import { nearestStop } from "./cursor.js";
import { fileView } from "./file.js";

/** @import { Child } from "../../core/dom.js" */

export const TABS = [
  ...vocabulary.tabs,
  { name: "state", meaning: "The system prompt, the tools and the size of the context" },
];
const FIRST_ITEMS = 10;
const MORE_ITEMS = 25;

/** @type {Record<string, string>} */
const WHEN_EMPTY = {
  changes: "No file has changed since the prior stop.",
  files: "No file has been read or changed yet.",
  artifacts: "Nothing has been produced yet.",
  tests: "No tests have run yet.",
  terminal: "No command has run yet.",
  plan: "No plan has been recorded yet.",
};

/** What each Terminal tab was last scrolled to the end for. @type {WeakMap<HTMLElement, string>} */
const endShownFor = new WeakMap();

/** @param {string} tab */
export function openTab(tab) {
  choose({ tab, file: null, items: null, pane: "inspector" });
}

/**
 * @param {Api.CommandRow} row
 * @param {number} lines Of its output.
 */
function commandEntry(row, lines) {
  const id = `command ${row.scope} ${row.seq} ${row.command}`;
  return h(
    "div.stack.entry",
    h(
      "div.line.top",
      seqLink(row.scope, row.seq, row.command),
      h("div.grow.script", output(id, row.command, 3)),
      outcome(row),
    ),
    lines > 0 && row.output && output(`${id} output`, row.output, lines),
  );
}

/**
 * @param {Api.Inspection} panel
 * @param {string} scope
 * @returns {Child}
 */
function tabItems(panel, scope) {
  switch (panel.tab) {
    case "changes":
      return panel.items.map((change) =>
        fileDiff(`change ${change.scope} ${change.seq} ${change.path}`, change, {
          lead: seqLink(change.scope, change.seq, change.path),
        }),
      );
    case "files":
      return h(
        "div.list",
        { onkeydown: walkItems },
        panel.items.map((file) =>
          h(
            "div.line",
            seqLink(file.scope, file.seq, file.path),
            h("span.grow", fileLink(file.path)),
            lineCounts(file),
            badge(file.effect),
          ),
        ),
      );
    case "artifacts":
      return h(
        "div.list",
        { onkeydown: walkItems },
        panel.items.map(({ kind, name, scope, seq }) =>
          h(
            "div.line",
            seqLink(scope, seq, name),
            h("span.grow", kind === "file" ? fileLink(name) : name),
            badge(kind),
          ),
        ),
      );
    case "tests":
      return panel.items.map((row, at) => commandEntry(row, at === panel.items.length - 1 ? 200 : 0));
    case "terminal":
      return panel.items.map((row) => commandEntry(row, 12));
    case "plan":
      return planList(panel.items ?? []);
    case "evidence":
      return panel.items.map(({ seq, evidence, text }) =>
        h("div.line.top", seqLink(scope, seq), badge(evidence), h("span", styled(text))),
      );
    default:
      return null;
  }
}

/**
 * @param {Api.Outline} outline
 * @param {Api.Anchor} anchor
 * @param {string} tab
 */
function listedTab(outline, { stage, call, scope }, tab) {
  const since = tab === "changes" ? (nearestStop(outline, stage, -1) ?? -1) + 1 : 0;
  const limit = tab === "files" ? FIRST_ITEMS + MORE_ITEMS : (numberParam("items") ?? FIRST_ITEMS);
  const current = use("tab", { stage, call, tab, since, limit });
  const panel = orLast(`tab ${tab}`, current);
  const earlier =
    panel?.omitted &&
    button(`Show earlier (${exact(panel.omitted)} more)`, () => choose({ items: limit + MORE_ITEMS }), {
      class: "pager",
    });
  const body = !panel
    ? loading()
    : panel.items?.length
      ? [earlier || null, tabItems(panel, scope)]
      : empty(WHEN_EMPTY[tab]);
  return { body, isBusy: !current };
}

/** @param {Api.StepAt} step */
function stateTab({ anchor, stateSeq }) {
  const current = use("state", { scope: anchor.scope, seq: stateSeq });
  const shown = orLast("state", current);
  const body = !shown
    ? loading()
    : [
        h("h3", "Context"),
        contextUsage(shown.tokens, shown.window),
        h("h3", "System prompt"),
        shown.setup.system === null ? h("p.dim", NOT_RECORDED) : output("state system", shown.setup.system),
        h("h3", "Active tools"),
        toolList("active", shown.setup.tools),
        h("h3", "Inactive tools"),
        toolList("inactive", shown.setup.inactiveTools),
        shown.state !== null && [h("h3", "The application's state"), output("state value", readable(shown.state), 40)],
      ];
  return { body, isBusy: !current };
}

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt} step
 */
function rawTab(outline, { anchor: { scope, at }, seqs }) {
  const body = firstOf(`raw ${scope} ${at}`, seqs, FIRST_ITEMS, (seq) =>
    h("div.entry", sourceRecord(outline, scope, seq, `raw ${scope} ${seq}`)),
  );
  return { body, isBusy: false };
}

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt} step
 */
export function inspectorPane(outline, step) {
  const [file, { anchor }] = [param("file"), step];
  const tab = file ? "files" : (TABS.find(({ name }) => name === param("tab")) ?? TABS[0]).name;
  const choices = TABS.map(({ name, meaning }, at) => ({
    name,
    label: capitalised(name),
    title: `${meaning} (${at + 1})`,
  }));
  const tabPanel = () => {
    const { body, isBusy } =
      tab === "state" ? stateTab(step) : tab === "raw" ? rawTab(outline, step) : listedTab(outline, anchor, tab);
    const after = (/** @type {HTMLElement} */ element) => {
      const identity = `${anchor.scope} ${anchor.at} ${anchor.call}`;
      if (isBusy || tab !== "terminal" || endShownFor.get(element) === identity) return;
      endShownFor.set(element, identity);
      element.scrollTop = element.scrollHeight;
    };
    return h(
      "div.scroll.pad.stack",
      { key: tab, role: "tabpanel", "aria-label": capitalised(tab), "aria-busy": isBusy, tabindex: 0, after },
      body,
    );
  };
  return h(
    "section.pane.inspector",
    { key: "inspector", "aria-label": "Inspector" },
    tabs("Inspector", choices, tab, openTab),
    file ? fileView(file, step) : tabPanel(),
  );
}
