// The list of runs, and search across them.

import { orLast, useRoute } from "../core/data.js";
import { h } from "../core/dom.js";
import { vocabulary } from "../core/embedded.js";
import { choose, linkTo, numberParam, param } from "../core/route.js";
import { button, firstOf, paramField, paramSelect, walkItems } from "../parts/controls.js";
import { capitalised, compact, date, dotted, exact, plural, totalTokens } from "../parts/format.js";
import { badge, empty, loading } from "../parts/labels.js";
import { excerpt } from "../parts/text.js";

const RUNS_A_PAGE = 100;
const HITS_A_PAGE = 200;
const SHOWN_FINDINGS = 3;
/** @type {[string, string][]} */
const PERIODS = [
  ["", "Any time"],
  ["24h", "Last day"],
  ["7d", "Last week"],
  ["30d", "Last month"],
];

/** As the server's run filter takes them. */
export function runFilter() {
  return Object.fromEntries(["agent", "finding", "within", "title"].map((name) => [name, param(name)]));
}

export function runFilterControls() {
  const pairs = (/** @type {string[]} */ names) => names.map((name) => /** @type {[string, string]} */ ([name, name]));
  const agents = useRoute("stats", { by: "agent" })?.groups.flatMap(({ key }) => key ?? []) ?? [];
  return [
    paramField("Filter by title", "title"),
    paramSelect("Agent", "agent", [
      ["", "Any agent"],
      ...pairs([...new Set([...agents, param("agent") ?? ""])].filter(Boolean).sort()),
    ]),
    paramSelect("Finding", "finding", [
      ["", "Findings or none"],
      ["any", "Any finding"],
      ...pairs(vocabulary.codes.map(({ name }) => name)),
    ]),
    paramSelect("Period", "within", PERIODS),
  ];
}

/** @param {Api.Summary} run */
function findingBadges({ findings, problems }) {
  const codes = [...problems, ...findings.filter((code) => !problems.includes(code))];
  const rest = codes.slice(SHOWN_FINDINGS);
  return [
    codes.slice(0, SHOWN_FINDINGS).map((code) => badge(problems.includes(code) ? "problem" : "note", code)),
    rest.length > 0 && h("span.dim.fixed", { title: rest.join(", ") }, `+${rest.length} more`),
  ];
}

/** @param {Api.ListedRun} run */
function runRow(run) {
  const { id, title, agent, model, cwd, updatedAt, toolCalls, failedToolCalls, tokens } = run;
  const picked = [param("a"), param("b")].filter(Boolean);
  const onchange = () => {
    const [a = null, b = null] = picked.includes(id) ? picked.filter((own) => own !== id) : [...picked.slice(0, 1), id];
    choose({ a, b });
  };
  return h(
    "tr",
    { key: id },
    h(
      "td.pick",
      h("input", {
        type: "checkbox",
        "aria-label": `Compare ${title ?? id}`,
        title: "Pick two runs to compare",
        checked: picked.includes(id),
        onchange,
      }),
    ),
    h(
      "td.grow",
      h("div.line", h("a.item.cut", { href: linkTo({ run: id }) }, title ?? id), run.live && badge("live", "Live")),
      h(
        "div.chips",
        h("span.dim", dotted(agent, model, cwd?.split(/[\\/]/).pop())),
        h("span.dim.narrow", date(updatedAt)),
        findingBadges(run),
      ),
    ),
    h("td.figure.wide", exact(toolCalls)),
    h("td.figure.wide", { class: failedToolCalls ? "bad" : "dim" }, exact(failedToolCalls)),
    h("td.figure.wide", compact(totalTokens(tokens))),
    h("td.figure.wide.dim", date(updatedAt)),
  );
}

function runTable() {
  const limit = numberParam("limit") ?? RUNS_A_PAGE;
  const runs = orLast("runs", useRoute("runs", { ...runFilter(), sort: param("sort"), limit: limit + 1 }));
  if (!runs) return loading();
  const isFiltered = Object.values(runFilter()).some(Boolean);
  if (runs.length === 0)
    return empty(
      isFiltered
        ? "No run matches."
        : ["The store has no runs yet. ", h("code", "agentdbg load"), " finds those of your agents."],
    );
  const head = h(
    "tr",
    h("th.pick", h("span.hidden", "Compare")),
    h("th", "Run"),
    ["Tool calls", "Failed", "Tokens", "Updated"].map((name) => h("th.figure.wide", name)),
  );
  return [
    h("div.panel.flush", h("table.runs", h("thead", head), h("tbody", runs.slice(0, limit).map(runRow)))),
    runs.length > limit && button("Show more runs", () => choose({ limit: limit + RUNS_A_PAGE }), { class: "pager" }),
  ];
}

/** @param {string} text */
function hitsAcrossRuns(text) {
  const limit = numberParam("hits") ?? HITS_A_PAGE;
  const found = orLast("found", useRoute("hits", { ...runFilter(), text, limit }));
  if (!found) return loading();
  if (found.runs.length === 0) return empty("No run holds that text.");
  const ofRun = (/** @type {Api.RunHits} */ { run, hits }) =>
    h(
      "section.panel.found",
      { key: run.id },
      h(
        "div",
        h("h2.cut", h("a.item", { href: linkTo({ run: run.id }) }, run.title ?? run.id)),
        h("span.dim", dotted(run.agent, date(run.updatedAt), plural(hits.length, "match", "matches"))),
      ),
      h(
        "div.list",
        firstOf(`hits ${run.id}`, hits, 5, ({ seq, kind, excerpt: line }, hit) =>
          h(
            "a.item.line",
            { href: linkTo({ run: run.id, view: "debugger", find: text, hit }) },
            h("span.seq", seq),
            h("span.grow.cut.mono", excerpt(line, text, innerWidth / 24)),
            h("span.dim.fixed", kind),
          ),
        ),
      ),
    );
  return [
    found.runs.map(ofRun),
    found.hasMore && button("Show more matches", () => choose({ hits: limit + HITS_A_PAGE }), { class: "pager" }),
  ];
}

export function runsView() {
  const [text, a, b] = [param("q"), param("a"), param("b")];
  const sorts = vocabulary.sorts.map(
    ({ name, meaning }) => /** @type {[string, string]} */ ([name, meaning ?? capitalised(name)]),
  );
  const comparing =
    a &&
    (b
      ? h("a.button.primary", { href: linkTo({ view: "compare", a, b }) }, "Compare the two")
      : h("span.dim", "Pick a second run to compare"));
  return [
    h("div.bar", runFilterControls(), !text && paramSelect("Order", "sort", sorts), h("span.last", comparing)),
    h("div.scroll.page", { key: "runs", onkeydown: walkItems }, text ? hitsAcrossRuns(text) : runTable()),
  ];
}
