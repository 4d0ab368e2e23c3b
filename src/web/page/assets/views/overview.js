// All runs together: what they cost, and what keeps going wrong in them.

import { orLast, useRoute } from "../core/data.js";
import { h } from "../core/dom.js";
import { vocabulary } from "../core/embedded.js";
import { linkTo, param } from "../core/route.js";
import { firstOf, paramSelect, walkItems } from "../parts/controls.js";
import { compact, costBasis, dollars, duration, exact, percent, plural, totalTokens } from "../parts/format.js";
import { badge, loading, panel, tiles } from "../parts/labels.js";
import { meter } from "../parts/request.js";
import { runFilter, runFilterControls } from "./runs.js";

const DAY_MS = 86_400_000;
const MAX_PATTERNS = 100;

/** @param {Api.Stats} stats */
function dailyChart({ groups, knownCost }) {
  // Where no model has a price, tokens stand in for the cost.
  const [size, words] =
    knownCost === null
      ? [(/** @type {Api.Group} */ day) => totalTokens(day.tokens), compact]
      : [(/** @type {Api.Group} */ day) => day.knownCost, dollars];
  const days = groups.flatMap((day) =>
    day.key ? [{ name: day.key, number: Date.parse(day.key) / DAY_MS, size: size(day) ?? 0, runs: day.runs }] : [],
  );
  const title = knownCost === null ? "Tokens by day" : "Cost by day";
  if (days.length === 0) return panel(title, h("p.dim", "No run has times."));
  const [first, last, most] = [days[0], days[days.length - 1], Math.max(...days.map((day) => day.size))];
  const span = last.number - first.number + 1;
  const bars = days.map((day) => {
    const label = `${day.name}: ${words(day.size)} in ${plural(day.runs, "run")}`;
    const style = {
      left: `${(100 * (day.number - first.number + 0.5)) / span}%`,
      width: `${80 / span}%`,
      height: `${(100 * day.size) / (most || 1)}%`,
    };
    return h("span.day", { role: "img", title: label, "aria-label": label, style });
  });
  return panel(
    title,
    h(
      "div.chart",
      h("span.axis", "A day ", h("b", words(most))),
      h("div.plot.days", bars),
      h("span"),
      h("div.line.dim.ends", h("span", first.name), h("span", span > 1 && last.name)),
    ),
  );
}

function groupsPanel() {
  const by = param("by") ?? "model";
  const stats = orLast("groups", useRoute("stats", { ...runFilter(), by }));
  const names = ["model", ...vocabulary.groupings.map(({ name }) => name).filter((name) => name !== "model")];
  const row = (/** @type {Api.Group} */ { key, runs, modelCalls, toolCalls, tokens, knownCost }) =>
    h(
      "tr",
      h(
        "td.grow",
        h(
          "div.cut",
          { title: key },
          stats?.by === "run" && key ? h("a", { href: linkTo({ run: key }) }, key) : (key ?? "not recorded"),
        ),
      ),
      h("td.figure", exact(runs)),
      h("td.figure.wide", exact(by === "tool" ? toolCalls : modelCalls)),
      h("td.figure", compact(totalTokens(tokens))),
      h("td.figure", dollars(knownCost)),
      h("td.wide", meter((knownCost ?? 0) / (stats?.knownCost || 1))),
    );
  const [rows, more] = firstOf("groups", stats?.groups ?? [], 10, row);
  const head = h(
    "tr",
    h("th", "Name"),
    h("th.figure", "Runs"),
    h("th.figure.wide", by === "tool" ? "Tool calls" : "Model calls"),
    h("th.figure", "Tokens"),
    h("th.figure", "Cost"),
    h("th.wide", "Share"),
  );
  return panel(
    "Totals",
    paramSelect(
      "Group by",
      "by",
      names.map((name) => [name, `By ${name}`]),
    ),
    h("table", h("thead", head), h("tbody", rows)),
    more,
  );
}

/** @param {Api.Pattern} pattern */
function patternEntry({ kind, title, count, runs, examples }) {
  const example = (/** @type {Api.Example} */ { run, scope, seq, detail }) =>
    h(
      "a.item.mono",
      { href: linkTo({ run, view: "debugger", scope, seq }), title: detail },
      `${run.slice(0, 6)} at ${seq}`,
    );
  return h(
    "div.pattern",
    h("div.line.top", badge("problem", kind), h("span.mono", title)),
    h("div.chips", h("span.dim", `${plural(count, "time")} in ${plural(runs, "run")}`), examples.map(example)),
  );
}

export function overviewView() {
  const stats = orLast("daily", useRoute("stats", { ...runFilter(), by: "day" }));
  const patterns = orLast("patterns", useRoute("patterns", { ...runFilter(), limit: MAX_PATTERNS }));
  const patternList = patterns?.length
    ? firstOf("patterns", patterns, 12, patternEntry)
    : h("p.dim", "No error, denial or failing test came up twice.");
  const body = stats && [
    tiles([
      ["Runs", exact(stats.runs), stats.prompts !== null && plural(stats.prompts, "prompt")],
      ["Cost", dollars(stats.knownCost), costBasis(stats.knownCost, stats.cost, stats.costEstimated)],
      [
        "Tokens",
        compact(totalTokens(stats.tokens)),
        stats.cacheHitRate !== null && `${percent(stats.cacheHitRate)} cached`,
      ],
      ["Time at work", duration(stats.durationMs) || "–", ""],
      ["Model calls", exact(stats.modelCalls), ""],
      [
        "Tool calls",
        exact(stats.toolCalls),
        stats.failedToolCalls !== null && `${exact(stats.failedToolCalls)} failed`,
      ],
    ]),
    dailyChart(stats),
    groupsPanel(),
    panel("Patterns", patterns ? h("div.list", { onkeydown: walkItems }, patternList) : loading()),
  ];
  return [
    h("div.bar", runFilterControls()),
    h("div.scroll.page", { key: "overview", tabindex: 0, role: "group", "aria-label": "Overview" }, body ?? loading()),
  ];
}
