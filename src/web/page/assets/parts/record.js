// A source record, and where it comes from.

import { orLast, use } from "../core/data.js";
import { h } from "../core/dom.js";
import { readable } from "../core/find.js";
import { copyable } from "./controls.js";
import { facts, loading, scopeFlag, seqLink } from "./labels.js";
import { output } from "./text.js";

const WITHHELD = "This run holds secrets, which a record may spell in pieces. So the export has only its whole texts.";

/**
 * @param {Api.Outline} outline
 * @param {string} scope
 * @param {number} seq
 * @param {string} slot
 */
export function sourceRecord({ run, partial }, scope, seq, slot) {
  const raw = orLast(slot, use("record", { scope, seq }));
  if (!raw) return loading();
  const { source } = raw;
  const place = source && `${source.path}, ${source.line === null ? `item ${source.item}` : `line ${source.line}`}`;
  return h(
    "div.stack",
    h(
      "div.line",
      partial ? h("span.seq", raw.seq) : seqLink(scope, raw.seq),
      h("b.grow", raw.type),
      h("span.dim.figure", raw.time),
    ),
    facts([
      ...Object.entries(raw.details),
      ["Source", place && place + (source?.gone ? " (gone; the store has its bytes)" : "")],
      ["Written by", `${run.agent} ${run.agentVersion ?? ""}`],
      ["Read as", [run.format, ...(source?.transformations ?? [])].join("; ")],
      ["Command", copyable(`agentdbg value-at ${run.id} raw --seq ${raw.seq}${scopeFlag(scope)}`)],
    ]),
    raw.withheld && h("p.dim", WITHHELD),
    output(`record ${scope} ${raw.seq}`, readable(raw.record), 200),
  );
}
