// The debugger: three panes on one cursor. A narrow screen shows one at a time.

import { orLast } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { vocabulary } from "../../core/embedded.js";
import { narrowScreen } from "../../core/frame.js";
import { choose, param } from "../../core/route.js";
import { copyable, isOpen, setOpen, tabs } from "../../parts/controls.js";
import { capitalised } from "../../parts/format.js";
import { empty, loading } from "../../parts/labels.js";
import { wholeId } from "./card.js";
import { flipStop, move, moveBy, nextHit, togglePause, useStep } from "./cursor.js";
import { TABS, inspectorPane, openTab } from "./inspector.js";
import { notebookPane } from "./notebook.js";
import { MOVES, minimap, toolbar } from "./toolbar.js";
import { treePane } from "./tree.js";

/** @import { Binding } from "../keys.js" */

const PANES = { tree: treePane, notebook: notebookPane, inspector: inspectorPane };

/** @param {Api.Outline} outline */
export function debuggerView(outline) {
  if (outline.stops.length === 0) return empty("The run has no steps yet. The timeline has its records.");
  const current = useStep();
  const step = orLast("step", current);
  const names = Object.keys(PANES);
  const chosen = names.find((name) => name === param("pane")) ?? "notebook";
  const shown = Object.entries(PANES).filter(([name]) => !narrowScreen.matches || name === chosen);
  const { stage = 0, call = null } = step?.anchor ?? {};
  return [
    toolbar(outline, step),
    minimap(outline, step),
    narrowScreen.matches &&
      tabs(
        "Panes",
        names.map((name) => ({ name, label: capitalised(name) })),
        chosen,
        (pane) => choose({ pane }),
      ),
    step
      ? h(
          "div.columns.three",
          { class: param("file") && "with-file", "aria-busy": !current },
          shown.map(([, pane]) => pane(outline, step)),
        )
      : loading(),
    h(
      "footer",
      h("span.grow.cut", { role: "status" }, step?.place.label),
      h(
        "span.wide.dim",
        copyable(`agentdbg show ${outline.run.id} --stage ${stage + 1}${call === null ? "" : ` --call ${call + 1}`}`),
      ),
    ),
  ];
}

/**
 * @param {string} selector
 * @param {number} screens
 */
function scrollPane(selector, screens) {
  const pane = document.querySelector(selector);
  pane?.scrollBy(0, screens * pane.clientHeight);
}

const STOP_KEYS = vocabulary.stops.map(({ name }) => name[0].toUpperCase());

/** @type {Binding[]} */
export const DEBUGGER_KEYS = [
  ...MOVES.map(({ name, label, keys }) => ({ keys, label, act: () => move(name) })),
  { keys: ["Home"], label: "The first stage", act: () => moveBy(() => 0) },
  { keys: ["End", "G"], label: "The last stage", act: () => moveBy((_, { stops }) => stops.length - 1) },
  { keys: ["g"], label: "Go to a seq", act: () => document.getElementsByName("goto")[0]?.focus() },
  { keys: ["n", "N"], label: "The next match, the previous", act: (at) => nextHit(at ? -1 : 1) },
  { keys: STOP_KEYS, label: `Stop on ${vocabulary.stops.map(({ name }) => name).join(", ")}`, act: flipStop },
  { keys: TABS.map((_, at) => `${at + 1}`), label: "The inspector's tabs", act: (at) => openTab(TABS[at].name) },
  {
    keys: ["w"],
    label: "Show the step whole",
    act: () => moveBy(({ anchor }) => setOpen(wholeId(anchor), !isOpen(wholeId(anchor)))),
  },
  { keys: ["PageDown", "PageUp"], label: "Scroll the notebook", act: (at) => scrollPane(".notebook", at ? -0.8 : 0.8) },
  { keys: ["J", "K"], label: "Scroll the inspector", act: (at) => scrollPane(".inspector .scroll", at ? -0.4 : 0.4) },
  { keys: [" "], label: "Soft Pause: hold the view while the agent goes on", act: togglePause },
  { keys: ["Escape"], label: "Close the file", act: () => choose({ file: null }) },
];
