// What is around every view: the header, and what went wrong.

import { notice, retryNow, troubles, use } from "../core/data.js";
import { h, inert } from "../core/dom.js";
import { isExport } from "../core/embedded.js";
import { connection, listenTo } from "../core/live.js";
import { choose, linkTo, param, visit } from "../core/route.js";
import { Refusal } from "../core/server.js";
import { switchTheme } from "../core/theme.js";
import { button, iconButton, paramField, tabs } from "../parts/controls.js";
import { capitalised } from "../parts/format.js";
import { icon } from "../parts/icons.js";
import { badge, loading } from "../parts/labels.js";
import { callsView } from "./calls.js";
import { compareView } from "./compare.js";
import { cursorWithoutHit, nextFinding, nextHit, searchFor } from "./debugger/cursor.js";
import { DEBUGGER_KEYS, debuggerView } from "./debugger/debugger.js";
import { keysDialog, showKeys } from "./keys.js";
import { overviewView } from "./overview.js";
import { runsView } from "./runs.js";
import { summaryView } from "./summary.js";
import { timelineView } from "./timeline.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { Binding } from "./keys.js"
 */

const RUN_VIEWS = [
  { name: "summary", label: "Summary", draw: summaryView },
  { name: "debugger", label: "Debugger", draw: debuggerView },
  { name: "timeline", label: "Timeline", draw: timelineView },
  { name: "calls", label: "Model calls", draw: callsView },
];
const STORE_VIEWS = [
  { name: "runs", label: "Runs", draw: runsView },
  { name: "overview", label: "Overview", draw: overviewView },
  { name: "compare", label: "Compare", draw: compareView },
];

/** @type {Binding[]} */
const COMMON_KEYS = [
  { keys: ["/"], label: "Search", act: () => document.querySelector("input")?.select() },
  { keys: ["?"], label: "These keys", act: showKeys },
];
/** @type {Binding[]} */
const RUN_KEYS = [
  { keys: ["f"], label: "The next finding", act: nextFinding },
  {
    keys: ["s"],
    label: "The summary, or back to the debugger",
    act: () => visit({ view: runViewName() === "summary" ? "debugger" : "summary" }),
  },
];

function isOnRun() {
  return isExport || param("run") !== null;
}

/** A link that names a step and no view means the debugger. */
function runViewName() {
  return param("view") ?? (["seq", "at", "scope"].some(param) ? "debugger" : "summary");
}

export function activeKeys() {
  if (!isOnRun() || use("outline")?.partial) return COMMON_KEYS;
  return [...COMMON_KEYS, ...RUN_KEYS, ...(runViewName() === "debugger" ? DEBUGGER_KEYS : [])];
}

/**
 * @param {Child} middle
 * @param {Child} search
 */
function header(middle, search) {
  const brand = isExport ? h("b.brand", "agentdbg") : h("a.brand", { href: "#", title: "All runs" }, "agentdbg");
  const tools = h(
    "div.group.tools",
    iconButton("theme", "Theme", "", switchTheme),
    h("span.wide", iconButton("keys", "Keys", "?", showKeys)),
  );
  return h("header", brand, middle, search, tools);
}

/** @param {Api.Outline} outline */
function statusBadge({ live, partial }) {
  if (connection.isLost) return badge("problem", "Disconnected");
  return live ? badge("live", "Live") : badge("note", partial ? "Recorded, in part" : "Recorded");
}

/** @param {Api.Outline} outline */
function runPage(outline) {
  const { run, partial } = outline;
  const views = RUN_VIEWS.filter(({ name }) => !partial || name === "timeline");
  const view = views.find(({ name }) => name === runViewName()) ?? views[0];
  if (!isExport) listenTo(outline);
  const search = paramField("Search this run", "find", {
    oninput: (_, input) => searchFor(input.value),
    onkeydown: (event, input) => {
      if (event.key !== "Enter" || !input.value) return;
      input.blur();
      nextHit(1);
    },
  });
  const compare = h(
    "a.tool.wide",
    { href: linkTo({ a: run.id }), "aria-label": "Compare with another run", "data-tip": "Compare with another run" },
    icon("compare"),
  );
  const middle = [
    h("div.line.subject", h("h1.cut", { title: run.title }, run.title ?? run.id), statusBadge(outline)),
    tabs("Views", views, view.name, (name) => visit({ ...cursorWithoutHit(), view: name })),
  ];
  return {
    title: run.title ?? run.id,
    top: header(middle, [!partial && search, !isExport && compare]),
    body: view.draw(outline),
  };
}

function storePage() {
  const view = STORE_VIEWS.find(({ name }) => name === param("view")) ?? STORE_VIEWS[0];
  listenTo();
  const middle = [
    h("div.line.subject", h("h1.hidden", view.label), connection.isLost && badge("problem", "Disconnected")),
    tabs("Views", STORE_VIEWS, view.name, (name) => visit({ view: name, by: null })),
  ];
  const search = paramField("Search in all runs", "q", {
    oninput: (_, input) => choose({ q: input.value, view: null, hits: null }),
  });
  return { title: view.label, top: header(middle, search), body: view.draw() };
}

function missingRun() {
  const [trouble] = troubles;
  if (!(trouble instanceof Refusal)) return loading();
  troubles.clear();
  return h(
    "div.empty.stack",
    h("h1", "This run cannot be opened"),
    h("p", `The store gives no single run for “${param("run")}”. It may have been forgotten, or be in another store.`),
    h("p.mono", trouble.message),
    h("p", h("a.button", { href: "#" }, "See all runs")),
  );
}

function troubleBar() {
  const all = [...troubles];
  const willRetry = all.some((error) => !(error instanceof Refusal));
  const messages = [...new Set(all.map(({ message }) => capitalised(message)))];
  return (
    all.length > 0 &&
    h(
      "div.trouble.line",
      { role: "alert" },
      h("span.grow", messages.join(" "), willRetry && " Trying again…"),
      willRetry && button("Retry now", retryNow),
    )
  );
}

export function wholePage() {
  troubles.clear();
  const outline = isOnRun() ? use("outline") : undefined;
  const { title, top, body } = outline
    ? runPage(outline)
    : isOnRun()
      ? { title: param("run"), top: header(h("div.subject"), null), body: missingRun() }
      : storePage();
  document.title = `${inert(title ?? "")} · agentdbg`;
  return [
    top,
    h("main", h("div.troubles", troubleBar()), body),
    h("div.notice", { role: "status" }, notice.text),
    keysDialog([...COMMON_KEYS, ...RUN_KEYS, ...DEBUGGER_KEYS]),
  ];
}
