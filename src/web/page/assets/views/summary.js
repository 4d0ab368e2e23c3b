// A run at a glance.

import { use } from "../core/data.js";
import { h } from "../core/dom.js";
import { param, seqParams } from "../core/route.js";
import { callChart } from "../parts/chart.js";
import { copyable, firstOf, fold, paramSelect, walkItems } from "../parts/controls.js";
import {
  compact,
  costBasis,
  date,
  dollars,
  dotted,
  duration,
  exact,
  percent,
  plural,
  totalTokens,
} from "../parts/format.js";
import {
  badge,
  empty,
  fileLink,
  findingLink,
  lineCounts,
  loading,
  panel,
  scopeOptions,
  seqLink,
  stepLink,
  tiles,
} from "../parts/labels.js";
import { prose } from "../parts/text.js";

/** @param {Api.Recap} recap */
function summaryTiles({ run, cost, files }) {
  const sum = (/** @type {"added" | "removed"} */ key) => files.reduce((lines, file) => lines + (file[key] ?? 0), 0);
  const missed = cost.cacheMisses > 0 && plural(cost.cacheMisses, "miss", "misses");
  return tiles([
    ["Cost", dollars(cost.known), costBasis(cost.known, cost.total, cost.estimated)],
    [
      "Tokens",
      compact(totalTokens(run.tokens)),
      dotted(cost.cacheHitRate !== null && `${percent(cost.cacheHitRate)} cached`, missed),
    ],
    ["Time at work", duration(cost.durationMs) || "–", run.prompts !== null && plural(run.prompts, "prompt")],
    ["Model calls", exact(run.modelCalls), run.subagents > 0 && plural(run.subagents, "subagent")],
    ["Tool calls", exact(run.toolCalls), run.failedToolCalls !== null && `${exact(run.failedToolCalls)} failed`],
    [
      "Files changed",
      exact(files.length),
      files.length > 0 && lineCounts({ added: sum("added"), removed: sum("removed") }),
    ],
  ]);
}

/** @param {Api.Outline} outline */
function findingsPanel({ findings }) {
  const problems = findings.filter(({ severity }) => severity === "problem");
  const notes = findings.filter(({ severity }) => severity !== "problem");
  return panel(
    "Findings",
    h(
      "div.list",
      { onkeydown: walkItems },
      problems.length > 0 ? firstOf("problems", problems, 6, findingLink) : h("p.good", "No problems"),
      notes.length > 0 && fold("notes", plural(notes.length, "note"), () => h("div.list", notes.map(findingLink))),
    ),
  );
}

/** @param {Api.Turn} turn */
function turnEntry(turn) {
  const { number, scope, seq, title, toolCalls, failedToolCalls, files, cost, reply } = turn;
  const work = dotted(
    plural(toolCalls, "call"),
    failedToolCalls > 0 && `${failedToolCalls} failed`,
    files.length > 0 && plural(files.length, "file"),
    cost !== null && dollars(cost),
  );
  return h(
    "div.turn",
    { key: number },
    h("span.seq", number),
    h(
      "div",
      h("a.item", { href: stepLink(scope, seq, "prompt") }, title || "Before the first prompt"),
      h(
        "div.chips",
        h("span.dim", work),
        turn.problems > 0 && badge("problem", plural(turn.problems, "problem")),
        turn.interrupted && badge("interrupted"),
        turn.abandoned && badge("abandoned"),
      ),
      reply &&
        fold(`turn ${number}`, h("span.cut", reply.slice(0, 200)), () => prose(`turn ${number} reply`, reply, 60)),
    ),
  );
}

/** @param {Api.ChangedFile} file */
function changedFile(file) {
  const { path, scope, seq, effect } = file;
  return h(
    "div.line",
    h("span.grow", fileLink(path, seqParams(scope, seq, path))),
    effect !== "modified" && badge(effect),
    lineCounts(file),
  );
}

/** @param {Api.CheckOutcome} check */
function checkLine({ scope, callSeq, command, status, passed, failed, filesChangedSince }) {
  const remark = dotted(
    !!failed && `${failed} failed`,
    !!passed && `${passed} passed`,
    filesChangedSince > 0 && `${plural(filesChangedSince, "file")} changed since`,
  );
  return h(
    "div",
    h(
      "div.line",
      h("a.item.grow.cut.mono", { href: stepLink(scope, callSeq, command), title: command }, command),
      badge(status),
    ),
    h("span.dim", remark),
  );
}

/** @param {Api.Recap} recap */
function commitsPanel({ commits: recorded, pullRequests }) {
  const commits = use("commits") ?? recorded;
  const commit = (/** @type {Api.Commit} */ { scope, seq, commit, subject, lines, added }) =>
    h(
      "div.line",
      seqLink(scope, seq),
      h("code", commit?.slice(0, 7)),
      h("span.grow.cut", { title: subject }, subject),
      lines !== null && h("span.dim.figure", `${lines} of ${added} lines`),
    );
  const requests = pullRequests.map(({ scope, seq, url }) => h("div.line", seqLink(scope, seq), h("span.cut", url)));
  return (
    commits.length + requests.length > 0 &&
    panel("Commits", h("div.list", firstOf("commits", commits, 8, commit), requests))
  );
}

/** @param {Api.Outline} outline */
export function summaryView(outline) {
  const [recap, { run }] = [use("summary"), outline];
  const chart = panel(
    "Context and cost by call",
    outline.scopes.length > 1 && paramSelect("Agent", "chart", scopeOptions(outline)),
    callChart(param("chart") ?? "space"),
  );
  if (!recap) return loading();
  const standing = recap.checks.filter((check) => check.standing).reverse();
  const list = (/** @type {import("../core/dom.js").Child} */ items) => h("div.list", { onkeydown: walkItems }, items);
  return h(
    "div.scroll.page",
    { key: "summary" },
    h(
      "div",
      h("h2.headline", run.title ?? run.id),
      h("p.dim", dotted(run.agent, run.model, date(run.startedAt), run.cwd, run.gitBranch, run.id)),
    ),
    summaryTiles(recap),
    findingsPanel(outline),
    chart,
    h(
      "div.split",
      panel(
        "Turns",
        recap.turns.length > 0 ? list(firstOf("turns", recap.turns, 20, turnEntry)) : empty("No turn is recorded."),
      ),
      h(
        "div.panels",
        panel(
          "Files changed",
          recap.files.length > 0 ? list(firstOf("changed", recap.files, 12, changedFile)) : h("p.dim", "None"),
        ),
        panel(
          "Checks at the end",
          standing.length > 0
            ? list(firstOf("checks", standing, 6, checkLine))
            : h("p.dim", "No test, build or lint ran"),
        ),
        commitsPanel(recap),
        recap.resume && panel("Resume", copyable(recap.resume)),
      ),
    ),
  );
}
