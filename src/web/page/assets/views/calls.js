// The model calls and the requests that failed: what each was sent, and what changed from the one before.

import { orLast, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { remembered } from "../core/frame.js";
import { NO_CURSOR, choose, chosenScope, chosenSeq, numberParam, param } from "../core/route.js";
import { missText } from "../parts/chart.js";
import { button } from "../parts/controls.js";
import { diffLines } from "../parts/diff.js";
import { bytes, compact, date, dollars, dotted, duration, exact, percent, plural } from "../parts/format.js";
import { cell, grid } from "../parts/grid.js";
import { anchorLink, badge, empty, facts, lineCounts, loading, scopeSelect } from "../parts/labels.js";
import { contextUsage, messageCards, messageParts, requestBody } from "../parts/request.js";
import { keepingName } from "../parts/text.js";

/**
 * @import { Child } from "../core/dom.js"
 * @typedef {Api.CallLine | Api.FailedLine} RequestLine
 * @typedef {{ name: string, spec: string, value: (call: Api.CallLine) => number | null, text: (call: Api.CallLine) => Child }} CallColumn
 */

const BASES = {
  exact: "the request was recorded",
  correlated: "the request was recorded in part",
  inferred: "rebuilt from the transcript",
};

/** @param {Api.CallLine} call */
function cachedShare({ tokens }) {
  const sent = tokens ? tokens.input + tokens.cacheRead + tokens.cacheWrite : 0;
  return tokens && sent > 0 ? tokens.cacheRead / sent : null;
}

/** @param {Api.CallLine} call */
function additionLink({ largestAddition: added, additionAnchor }, isWhole = false) {
  return (
    added &&
    h(
      "a.addition",
      { href: anchorLink(additionAnchor) },
      h("span.dim.fixed", bytes(added.bytes)),
      isWhole ? added.what : keepingName(added.what),
    )
  );
}

/** @type {CallColumn[]} */
const CALL_COLUMNS = [
  { name: "Call", spec: ".short", value: (call) => call.number, text: (call) => call.number },
  { name: "Seq", spec: ".short.wide", value: (call) => call.seq, text: (call) => h("span.dim", call.seq) },
  {
    name: "Context",
    spec: ".size",
    value: (call) => call.context,
    text: (call) => (call.estimated ? "~" : "") + compact(call.context),
  },
  {
    name: "Growth",
    spec: ".size",
    value: (call) => call.growth,
    text: (call) => ((call.growth ?? 0) > 0 ? "+" : "") + compact(call.growth),
  },
  {
    name: "Cached",
    spec: ".size.wide",
    value: cachedShare,
    text: (call) => (call.cacheMiss ? badge("miss") : percent(cachedShare(call))),
  },
  {
    name: "Output",
    spec: ".size.wide",
    value: (call) => call.tokens?.output ?? null,
    text: (call) => compact(call.tokens?.output),
  },
  { name: "Cost", spec: ".size", value: (call) => call.cost, text: (call) => dollars(call.cost) },
  {
    name: "Largest addition",
    spec: ".grow",
    value: (call) => call.largestAddition?.bytes ?? null,
    text: (call) => additionLink(call),
  },
];

/**
 * What has no value comes last, either way.
 * @param {Api.CallLine[]} calls
 * @param {Api.FailedLine[]} failures
 * @param {CallColumn} column
 * @param {number} direction
 */
function sortRequests(calls, failures, column, direction) {
  const valueOf = (/** @type {RequestLine} */ line) => {
    if (!("message" in line)) return column.value(line);
    return { Call: line.afterCall + 0.5, Seq: line.seq }[column.name] ?? null;
  };
  const keyed = [...calls, ...failures].map((line) => ({ line, value: valueOf(line) }));
  keyed.sort((a, b) =>
    a.value === null || b.value === null ? +(a.value === null) - +(b.value === null) : direction * (a.value - b.value),
  );
  return keyed.map(({ line }) => line);
}

const sortedRequests = remembered(sortRequests);

/**
 * @param {CallColumn} sorted
 * @param {boolean} isRising
 */
function sortingHeads(sorted, isRising) {
  return CALL_COLUMNS.map((column, at) => {
    const willRise = column === sorted ? !isRising : at < 2;
    const order = column !== sorted ? null : isRising ? "ascending" : "descending";
    return h(
      `span${column.spec}`,
      { role: "columnheader", "aria-sort": order },
      button(column.name, () => choose({ by: column.name, falling: willRise ? null : 1 })),
    );
  });
}

/** @param {RequestLine} line */
function requestCells(line) {
  if (!("message" in line)) return CALL_COLUMNS.map(({ spec, text }) => cell(spec, text(line)));
  return [
    cell(".short", badge("failed")),
    cell(".short.wide.dim", line.seq),
    cell(".grow.cut.bad", dotted(String(line.status ?? ""), line.message)),
  ];
}

/** @param {Api.Request} request */
function evidenceLine({ evidence, missing }) {
  return [
    badge(evidence),
    ` ${BASES[evidence]}`,
    missing.length > 0 && h("span.dim", `; missing: ${missing.join("; ")}`),
  ];
}

/**
 * @param {string} id
 * @param {Api.RequestChanges} changes
 */
function requestChanges(
  id,
  { scope, number, system, toolsAdded, toolsRemoved, toolsChanged, messagesAdded, messagesDropped },
) {
  const tools = Object.entries({ added: toolsAdded, dropped: toolsRemoved, changed: toolsChanged }).filter(
    ([, names]) => names?.length,
  );
  if (tools.length + messagesAdded.length + messagesDropped.length + (system?.hunks.length ?? 0) === 0)
    return h("p.dim", "Nothing differs.");
  return [
    tools.map(([verb, names]) => h("div.line.top", badge(verb, `tools ${verb}`), h("code", names?.join(", ")))),
    !!system?.hunks.length &&
      h(
        "div.diff",
        h("div.line.caption", h("span.grow", "System prompt"), lineCounts(system)),
        number > 1 && diffLines(`${id} system diff`, system),
      ),
    messageCards(`${id} dropped`, scope, messagesDropped, badge("dropped")),
    messageCards(`${id} added`, scope, messagesAdded, badge("added")),
  ];
}

/**
 * @param {string} scope
 * @param {Api.CallLine[]} calls
 * @param {number} number
 */
function callDetail(scope, calls, number) {
  const whole = orLast(`call ${scope}`, use("call", { scope, number }));
  const line = whole && calls[whole.detail.number - 1];
  if (!whole || !line) return loading();
  const [{ detail, changes }, { tokens }, id] = [whole, line, `call ${scope} ${line.number}`];
  return [
    h(
      "div.line",
      h("h2.grow", { "aria-busy": line.number !== number }, `Call ${line.number}`),
      line.anchor && h("a", { href: anchorLink(line.anchor) }, `Open its step, at seq ${line.seq}`),
    ),
    facts([
      ["Model", line.model],
      ["Time", dotted(date(line.time), duration(line.durationMs)) || null],
      [
        "Usage",
        tokens &&
          `${exact(tokens.input)} input, ${exact(tokens.cacheRead)} cache read, ${exact(tokens.cacheWrite)} cache write, ${exact(tokens.output)} output`,
      ],
      [
        "Cost",
        line.cost === null
          ? null
          : [dollars(line.cost), line.cacheMiss && h("span.bad", `; it missed the cache: ${missText(line.cacheMiss)}`)],
      ],
      ["Context", contextUsage(line.context, detail.contextWindow)],
      ["Largest addition", additionLink(line, true)],
      ["Evidence", evidenceLine(detail.request)],
    ]),
    requestBody(id, scope, detail),
    changes && [h("h3", "Changes from the call before"), requestChanges(id, changes)],
    h("h3", line.stopReason ? `Response (${line.stopReason})` : "Response"),
    detail.response.length > 0
      ? h("div.card.stack", messageParts(`${id} response`, detail.response))
      : h("p.dim", "None is recorded."),
  ];
}

/** @param {Api.FailedLine} line */
function failureDetail({ scope, number, seq, anchor, message, status, time }) {
  const detail = use("failure", { scope, number });
  return [
    h(
      "div.line",
      h("h2.grow", `Failed request ${number}`),
      anchor && h("a", { href: anchorLink(anchor) }, `Open its step, at seq ${seq}`),
    ),
    facts([
      ["Error", h("span.bad", message)],
      ["Status", status],
      ["Time", date(time) || null],
      ["Evidence", detail ? evidenceLine(detail.request) : ""],
    ]),
    detail ? requestBody(`failure ${scope} ${number}`, scope, detail) : loading(),
  ];
}

/** @param {Api.Outline} outline */
export function callsView(outline) {
  const scope = chosenScope();
  const [calls, failures] = [use("calls", { scope }), use("failures", { scope })];
  if (!calls || !failures) return loading();
  const [column, isRising] = [
    CALL_COLUMNS.find(({ name }) => name === param("by")) ?? CALL_COLUMNS[0],
    !param("falling"),
  ];
  const lines = sortedRequests(calls, failures, column, isRising ? 1 : -1);
  const named = failures[(numberParam("failed") ?? 0) - 1] ?? calls[(numberParam("number") ?? 0) - 1];
  const atCursor = calls.findLast(({ seq }) => seq <= (chosenSeq() ?? 0));
  const chosen = /** @type {RequestLine | undefined} */ (named ?? atCursor ?? lines[0]);
  const pick = (/** @type {number} */ index) => {
    const line = lines[index];
    choose({ ...NO_CURSOR, seq: line.seq, ["message" in line ? "failed" : "number"]: line.number });
  };
  const list =
    chosen &&
    grid({
      id: `calls-${outline.run.id}-${scope}`,
      label: "Model calls",
      count: lines.length,
      selected: lines.indexOf(chosen),
      identity: `${chosen.seq} ${chosen.number}`,
      head: sortingHeads(column, isRising),
      row: (index) => ({ cells: requestCells(lines[index]) }),
      pick,
    });
  const detail = () =>
    chosen && ("message" in chosen ? failureDetail(chosen) : callDetail(scope, calls, chosen.number));
  return [
    outline.scopes.length > 1 && h("div.bar", scopeSelect(outline, scope)),
    list
      ? h(
          "div.columns.two",
          h("section.pane.requests", { "aria-label": "Requests" }, list),
          h("section.pane.request.scroll.pad.stack", { "aria-label": "Request", tabindex: 0 }, detail()),
        )
      : h("div.grow", empty("No model calls are recorded for this agent.")),
    h(
      "footer",
      h(
        "span",
        { role: "status" },
        dotted(plural(calls.length, "model call"), failures.length > 0 && plural(failures.length, "failed request")),
      ),
    ),
  ];
}
