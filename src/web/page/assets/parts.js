// Pieces that several views show.

const NOT_RECORDED = "not recorded";
/** Beyond this a text waits to be asked for, since laying it out would stall the page. */
const LONG_TEXT = 60_000;
const LONG_DIFF = 400;

/** @param {string} word */
function capitalised(word) {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** @param {number | null} ms */
function duration(ms) {
  if (ms === null) return "";
  const size = Math.abs(ms);
  if (size < 1000) return `${ms} ms`;
  return size < 60_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

/** @param {number | null} count */
function compact(count) {
  return count === null ? "–" : count.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
}

/** @param {number} count */
function bytes(count) {
  return count < 1000 ? `${count} B` : `${compact(count).replace(/K$/, " k").replace(/M$/, " M")}B`;
}

/** @param {Json} tokens */
function totalTokens(tokens) {
  return tokens && tokens.input + tokens.cacheRead + tokens.cacheWrite + tokens.output;
}

/**
 * @param {Session} session
 * @param {string} scope
 * @param {number} seq
 */
function seqLink(session, scope, seq) {
  return set(h("a.seq", seq), { href: session.link("debugger", scope, seq), title: `seq ${seq} of ${scope}` });
}

/** @param {[string, Child][]} pairs */
function facts(pairs) {
  return h("dl", pairs.flatMap(([name, value]) => [h("dt", name), value === null ? h("dd.dim", NOT_RECORDED) : h("dd", value)]));
}

/** @param {string} text */
function block(text, spec = "pre.output") {
  if (text.length <= LONG_TEXT) return h(spec, text);
  const element = h(spec, text.slice(0, LONG_TEXT), "…\n", button(`Show all ${bytes(text.length)}`, () => fill(element, text)));
  return element;
}

/** @param {Json} value */
function jsonBlock(value) {
  return block(typeof value === "string" ? value : JSON.stringify(value, null, 2), "pre.output.tall");
}

/** @param {Json} call */
function outcome(call) {
  const exit = call.exitCode ? `, exit ${call.exitCode}` : "";
  const isRemarkable = call.status && call.status !== "ok" && call.status !== "unknown";
  return [isRemarkable && h(`span.badge.${call.status}`, call.status + exit), h("span.seq", duration(call.durationMs))];
}

/** @param {Json} counts */
function lineCounts(counts) {
  return counts?.added === undefined ? [] : [h("span.seq.good", `+${counts.added}`), h("span.seq.bad", `−${counts.removed}`)];
}

/** @param {Json} diff */
function diffLines(diff) {
  /** @type {Record<string, string>} */
  const signs = { same: " ", added: "+", removed: "-" };
  /** @type {[string, string][]} */
  const lines = (diff?.hunks ?? []).flatMap((/** @type {Json} */ hunk) => [
    ["hunk", hunk.newStart === null ? "@@" : `@@ line ${hunk.newStart}`],
    ...hunk.lines.map((/** @type {Json} */ line) => [line.mark, `${signs[line.mark]} ${line.text.replace(/\r$/, "")}`]),
  ]);
  const drawn = (/** @type {[string, string][]} */ some) => some.map(([mark, text]) => h(`pre.${mark}`, text));
  const rest = lines.slice(LONG_DIFF);
  return [...drawn(lines.slice(0, LONG_DIFF)), rest.length > 0 && disclosure(`${rest.length} more lines`, () => h("div", drawn(rest)))];
}

/** @param {Json} change */
function fileDiff(change) {
  const effect = change.applied ? change.effect : "not changed; asked for";
  const title = h("div.line", h("code.cut", change.path), h("span.dim.grow.cut", change.note ? `${effect} (${change.note})` : effect), lineCounts(change.diff));
  return h("div.diff", title, diffLines(change.diff));
}

/** @param {Json[]} items */
function planItems(items) {
  /** @type {Record<string, string>} */
  const marks = { pending: "○", in_progress: "◐", completed: "●", cancelled: "×" };
  return items.map((item) => set(h("div.line", h("span.accent", marks[item.status]), h("span", item.text)), { title: item.status }));
}

/**
 * @param {Session} session
 * @param {string} scope
 * @param {number} seq
 */
async function rawRecord(session, scope, seq) {
  const { run } = session.outline;
  const raw = await session.ask("record", { scope, seq });
  const scopeFlag = scope === "space" ? "" : ` --scope '${scope.replaceAll("'", "'\\''")}'`;
  const provenance = facts([
    ["Source", raw.source && `${raw.source.path}, line ${raw.source.line}${raw.source.gone ? " (gone; the store has its bytes)" : ""}`],
    ["Written by", `${run.agent} ${run.agentVersion ?? ""}`],
    ["Read as", [run.format, ...(raw.source?.transformations ?? [])].join("; ")],
    ["Command", h("code", `agentdbg value-at ${run.id} raw --seq ${seq}${scopeFlag}`)],
  ]);
  return h(
    "div.stack",
    h("div.line", session.outline.partial ? h("span.seq", seq) : seqLink(session, scope, seq), h("b", raw.type), h("span.dim", raw.time)),
    facts(Object.entries(raw.details)),
    h("div.card.stack", h("b", "Where this data comes from"), provenance),
    jsonBlock(raw.record),
  );
}

/**
 * Lets a view of one scope's records choose another.
 * @param {Session} session
 * @param {string} view
 */
function scopeChooser(session, view) {
  const { scopes } = session.outline;
  const options = scopes.map((/** @type {Json} */ { scope }) => [scope, scope === "space" ? "Main agent" : scope]);
  return scopes.length > 1 && select("Scope", options, (scope) => (location.hash = session.link(view, scope, null)), session.scope);
}
