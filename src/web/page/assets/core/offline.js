// Answers as the server gives them, from an export. Most are stored; those that would repeat the run at every cursor
// are put together from its tables, which say from which clock on each fact shows.

import { lookUp } from "./embedded.js";
import { matcher, textsIn } from "./find.js";

/**
 * @import { Params } from "./route.js"
 * @typedef {{ stage: number, call: number | null }} CursorQuestion
 * @typedef {{ scope: string, at?: string, call?: number | null, seq?: number, about?: string }} LocateQuestion
 */

const EXCERPT_LEAD = 60;
const EXCERPT_CHARS = 200;
/** The tabs whose items hold long texts, and so come a few at a time. */
const PAGED_TABS = ["changes", "terminal"];

/** @param {LocateQuestion} question */
function offlineLocate({ scope, at, call = null, seq = parseInt(at ?? ""), about = "" }) {
  const all = lookUp("holders", { scope });
  const own = all.filter((holder) => holder.seq === seq);
  const named = at ? own.find((holder) => holder.anchor?.at === at)?.anchor : null;
  if (named) {
    const { pageSize } = lookUp("outline");
    const { members } = lookUp("rows", { page: Math.floor(named.stage / pageSize) })[named.stage % pageSize];
    return { ...named, call: call !== null && call < members.length ? call : null };
  }
  const starts = all.filter((holder) => holder.hold === "starts");
  const meant = own.find((holder) => holder.handles.includes(about)) ?? own[0];
  return (meant ?? starts.findLast((holder) => holder.seq < seq) ?? starts[0])?.anchor ?? null;
}

/** @param {CursorQuestion & { tab: string, since?: number, limit?: number }} question */
function offlineTab({ stage, call, tab, since = 0, limit = Infinity }) {
  if (tab === "plan" || tab === "evidence") return lookUp("tab", { stage, call, tab });
  const clock = lookUp("clock", { stage, call });
  /** @type {Map<unknown, unknown[]>} */
  const shown = new Map();
  for (const { from, fact } of lookUp("entries")) {
    if (fact.stage > stage || (fact.stage === stage && fact.call > (call ?? Infinity))) break;
    const isUnderCursor = fact.stage === stage && fact.call === (call ?? fact.call);
    if (fact.panel.tab === tab && from <= clock && fact.stage >= since && (isUnderCursor || !fact.isOwn)) {
      shown.set(fact.key ?? fact, fact.panel.items ?? []);
    }
  }
  const omitted = PAGED_TABS.includes(tab) ? Math.max(0, shown.size - limit) : 0;
  return { tab, items: [...shown.values()].slice(omitted).flat(), omitted };
}

/** @param {CursorQuestion & { path: string }} question */
function offlineFile({ stage, call, path }) {
  const clock = lookUp("clock", { stage, call });
  /** @type {Api.FileView} */
  let file = { exists: null, evidence: null, reason: null, commit: null, lines: [] };
  for (const { from, fact } of lookUp("files").find((own) => own.path === path)?.versions ?? []) {
    if (from > clock) break;
    const [first, last] = [file.lines.slice(0, fact.keptFirst), file.lines.slice(file.lines.length - fact.keptLast)];
    file = { ...fact.file, lines: first.concat(fact.file.lines, last) };
  }
  return file;
}

/** @param {{ scope: string, number: number }} question */
function offlineCall({ scope, number }) {
  const call = lookUp("call", { scope, number });
  let { messages } = call.detail.request;
  for (let earlier = number - 1; messages.length < call.messageCount; earlier--) {
    const { detail, messageCount } = lookUp("call", { scope, number: earlier });
    const lacking = call.messageCount - messages.length - (messageCount - detail.request.messages.length);
    messages = detail.request.messages.slice(0, Math.max(0, lacking)).concat(messages);
  }
  return { ...call, detail: { ...call.detail, request: { ...call.detail.request, messages } } };
}

/** @param {{ scope: string, seq: number }} question */
function offlineRecord({ scope, seq }) {
  const { scopes } = lookUp("outline");
  return lookUp("record", { lane: (scopes.find((own) => own.scope === scope) ?? scopes[0]).lane, seq });
}

/** @param {{ scope: string, text: string }} question */
function offlineMatches({ scope, text }) {
  const holds = (/** @type {Api.Event} */ { type, summary, seq }) =>
    [type, summary, JSON.stringify(offlineRecord({ scope, seq }).record)].some((own) =>
      own.toLowerCase().includes(text.toLowerCase()),
    );
  return lookUp("timeline", { scope })
    .filter(holds)
    .map((event) => event.seq);
}

/** @param {{ text: string }} question */
function offlineHits({ text }) {
  const pattern = matcher(text);
  const hits = [];
  for (let stage = 0; stage < lookUp("outline").stops.length; stage++) {
    const { steps, scope, at } = lookUp("whole", { stage });
    for (const [call, step] of steps.entries()) {
      const anchor = { stage, call: steps.length > 1 && step.call ? call : null, scope, at };
      for (const { seq, kind, text } of textsIn(step)) {
        for (const line of text.split("\n")) {
          const found = line.search(pattern);
          const start = Math.max(0, found - EXCERPT_LEAD);
          if (found >= 0) hits.push({ anchor, seq, kind, excerpt: line.slice(start, start + EXCERPT_CHARS) });
        }
      }
    }
  }
  return { total: hits.length, hits };
}

/** @type {Partial<Record<keyof Api.Views, (question: never) => unknown>>} */
const ASSEMBLED = {
  locate: offlineLocate,
  tab: offlineTab,
  file: offlineFile,
  call: offlineCall,
  record: offlineRecord,
  matches: offlineMatches,
  hits: offlineHits,
};

/**
 * @param {keyof Api.Views} view
 * @param {Params} params
 * @returns {unknown}
 */
export function answerOffline(view, params) {
  const assemble = ASSEMBLED[view];
  return assemble ? assemble(/** @type {never} */ (params)) : lookUp(view, params);
}
