// The size of the context and the cost at each model call, with what happened on the way.

import { use } from "../core/data.js";
import { h } from "../core/dom.js";
import { redraw, remembered } from "../core/frame.js";
import { NO_CURSOR, visit } from "../core/route.js";
import { compact, dollars, dotted, exact } from "./format.js";
import { anchorLink, empty, loading } from "./labels.js";

/** @typedef {{ call: number, title: string, anchor: Api.Anchor | null }} ChartMark */

/** Marks that are closer than this many pixels become one. */
const MARK_WIDTH = 12;

/** The index of the call under the pointer. @type {number | null} */
let hovered = null;

/**
 * A path for each series, in a box that is as wide as there are calls and 1 high.
 * @param {Api.CallLine[]} calls
 */
function chartSeries(calls) {
  const most = (/** @type {"context" | "cost"} */ key) => calls.reduce((max, call) => Math.max(max, call[key] ?? 0), 0);
  const [context, cost] = [most("context"), most("cost")];
  const points = calls.flatMap((call, at) => (call.context === null ? [] : [[at, 1 - call.context / (context || 1)]]));
  const line = points.map(([x, y]) => `${x} ${y} ${x + 1} ${y}`).join(" ");
  const bars = (/** @type {boolean} */ isMiss) =>
    calls
      .map((call, at) =>
        call.cost && isMiss === (call.cacheMiss !== null) ? `M${at + 0.1} 1v${-call.cost / cost}h.8V1z` : "",
      )
      .join("");
  const area = points.length > 0 ? `M${points[0][0]} 1 ${line}V1z` : "";
  return { context, cost, line: line && `M${line}`, area, bars: bars(false), missBars: bars(true) };
}

const seriesOf = remembered(chartSeries);

/** @param {Api.CacheMiss} miss */
export function missText({ tokens, cost, cause, evidence }) {
  const loss = cost === null ? "" : `, ${dollars(cost)} lost`;
  return `${compact(tokens)} tokens${loss}; cause: ${cause.replace("-", " ")} (${evidence})`;
}

/**
 * @param {string} kind
 * @param {string} name
 * @param {ChartMark[]} marks
 * @param {number} count Of the calls.
 */
function markLane(kind, name, marks, count) {
  const share = (/** @type {ChartMark} */ mark) => Math.max(0, mark.call - 0.5) / count;
  const slots = Map.groupBy(marks, (mark) => Math.round((share(mark) * Math.min(innerWidth, 1000)) / MARK_WIDTH));
  const links = [...slots.values()].map(([first, ...rest]) => {
    const title = first.title + (rest.length > 0 ? `, and ${rest.length} more` : "");
    return h("a.pin", {
      "data-is": kind,
      href: anchorLink(first.anchor),
      title,
      "aria-label": title,
      style: { left: `${100 * share(first)}%` },
    });
  });
  return marks.length > 0 && [h("span.axis", `${name} `, h("b", marks.length)), h("div.lane", links)];
}

/** @param {string} scope */
export function callChart(scope) {
  const [calls, incidents] = [use("calls", { scope }), use("incidents", { scope })];
  if (!calls || !incidents) return loading();
  if (calls.length === 0) return empty("No model calls are recorded.");
  const series = seriesOf(calls);
  const indexAt = (/** @type {MouseEvent} */ event, /** @type {HTMLElement} */ element) => {
    const { left, width } = element.getBoundingClientRect();
    return Math.max(0, Math.min(calls.length - 1, Math.floor(((event.clientX - left) / width) * calls.length)));
  };
  const hover = (/** @type {number | null} */ index) => {
    hovered = index;
    redraw();
  };
  const call = hovered === null ? undefined : calls[hovered];
  const plot = (/** @type {string} */ name, /** @type {Record<string, string>} */ paths) =>
    h(
      `div.plot.${name}`,
      {
        onpointermove: (event, element) => hover(indexAt(event, element)),
        onpointerleave: () => hover(null),
        onclick: (event, element) => visit({ ...NO_CURSOR, view: "calls", scope, number: indexAt(event, element) + 1 }),
      },
      h(
        "svg",
        {
          viewBox: `0 0 ${calls.length} 1`,
          preserveAspectRatio: "none",
          role: "img",
          "aria-label": `The ${name} at each model call`,
        },
        Object.entries(paths).map(([kind, d]) => d && h(`path.${kind}-path`, { d })),
      ),
      call && h("span.hairline", { style: { left: `${(100 * (call.number - 0.5)) / calls.length}%` } }),
    );
  const misses = calls.flatMap(({ number, cacheMiss, anchor }) =>
    cacheMiss ? [{ call: number, anchor, title: `Call ${number} missed the cache: ${missText(cacheMiss)}` }] : [],
  );
  const ofKind = (/** @type {Api.IncidentKind} */ kind) =>
    incidents
      .filter((own) => own.kind === kind)
      .map(({ afterCall, title, anchor }) => ({ call: afterCall, title, anchor }));
  const readout =
    call && dotted(`Call ${call.number}`, `${exact(call.context)} tokens`, call.cost !== null && dollars(call.cost));
  return h(
    "div.chart",
    series.context > 0 && [
      h("span.axis", "Context ", h("b", compact(series.context))),
      plot("context", { area: series.area, line: series.line }),
    ],
    series.cost > 0 && [
      h("span.axis", "Cost ", h("b", dollars(series.cost))),
      plot("cost", { bar: series.bars, miss: series.missBars }),
    ],
    markLane("miss", "Cache misses", misses, calls.length),
    markLane("compaction", "Compactions", ofKind("compaction"), calls.length),
    markLane("failure", "Failures", ofKind("failure"), calls.length),
    h("span"),
    h("div.line.dim.ends", h("span", "Call 1"), h("span.readout", readout), h("span", exact(calls.length))),
  );
}
