// Where the cursor is, and moving it. Rust works out each move, and which stages meet which stop conditions.

import { arrived, say, troubles, use } from "../../core/data.js";
import { vocabulary } from "../../core/embedded.js";
import { NO_CURSOR, anchorParams, choose, chosenScope, numberParam, param } from "../../core/route.js";
import { Refusal } from "../../core/server.js";

/** @typedef {keyof Api.Moves | "previous" | "next"} MoveName */

/** Each move starts where the one before it ended. */
let moving = Promise.resolve();

/** A bit for each condition that is on. */
export function chosenStops() {
  const names = param("stops")?.split(",");
  return names
    ? vocabulary.stops.reduce((bits, { name }, bit) => bits | (+names.includes(name) << bit), 0)
    : vocabulary.usualStops;
}

/** @param {number} bit */
export function flipStop(bit) {
  const bits = chosenStops() ^ (1 << bit);
  const names = vocabulary.stops.filter((_, own) => bits & (1 << own)).map(({ name }) => name);
  // An address without a cursor means the first stop, which this would move.
  const outline = use("outline");
  const anchor = outline && !isFollowing(outline) && !hasCursor() && useStep()?.anchor;
  choose({ ...(anchor ? anchorParams(anchor) : {}), stops: names.join(",") || "none" });
}

/**
 * @param {Api.Outline} outline
 * @param {number} from
 * @param {1 | -1} direction
 */
export function nearestStop({ stops }, from, direction) {
  const chosen = chosenStops();
  for (let stage = from + direction; stage >= 0 && stage < stops.length; stage += direction) {
    if (stops[stage] & chosen) return stage;
  }
  return null;
}

function hasCursor() {
  return ["at", "seq", "hit", "scope"].some((name) => param(name) !== null);
}

/**
 * In a live run, a cursor that the user has not placed stays on the newest stage.
 * @param {Api.Outline} outline
 */
export function isFollowing(outline) {
  return outline.live && !hasCursor();
}

export function useHits() {
  return param("find") ? use("hits", { text: param("find") }) : undefined;
}

/**
 * Why a text is no seq of a scope, if it is not.
 * @param {Api.Outline} outline
 * @param {string} scope
 * @param {string} text
 */
export function seqFault({ scopes }, scope, text) {
  const head = scopes.find((own) => own.scope === scope)?.head ?? Infinity;
  if (!/^\d+$/.test(text)) return `“${text}” is no seq. A seq is a whole number.`;
  const owner = scope === "space" ? "the main agent" : scope;
  return Number(text) >= 1 && Number(text) <= head
    ? null
    : `There is no seq ${text}: those of ${owner} go from 1 to ${head}.`;
}

/**
 * @param {Api.Outline} outline
 * @returns {{ stage: number, call: number | null } | null | undefined} Null where the address names none.
 */
function useNamedCursor(outline) {
  const [scope, at, seq, hit] = [chosenScope(), param("at"), param("seq"), numberParam("hit")];
  if (at !== null) return use("locate", { scope, at, call: numberParam("call") ? Number(param("call")) - 1 : null });
  if (hit !== null && param("find")) {
    const found = useHits();
    return found && (found.hits[hit]?.anchor ?? null);
  }
  if (seq === null) return scope === "space" ? null : use("locate", { scope, seq: 0 });
  const fault = seqFault(outline, scope, seq);
  if (fault) troubles.add(new Refusal(fault));
  return fault ? null : use("locate", { scope, seq: Number(seq), about: param("about") });
}

export function useStep() {
  const outline = use("outline");
  if (!outline?.stops.length) return undefined;
  const named = useNamedCursor(outline);
  if (named === undefined) return undefined;
  const start = isFollowing(outline) ? outline.stops.length - 1 : (nearestStop(outline, -1, 1) ?? 0);
  return use("step", { stage: named?.stage ?? start, call: named?.call ?? null });
}

/** @param {(step: Api.StepAt, outline: Api.Outline) => Api.Anchor | number | null | void} destination */
export function moveBy(destination) {
  moving = moving.then(async () => {
    const [step, outline] = [await arrived(useStep), use("outline")];
    const to = step && outline && destination(step, outline);
    const anchor = typeof to === "number" ? (await arrived(() => use("step", { stage: to, call: null })))?.anchor : to;
    if (anchor) choose(anchorParams(anchor));
  });
}

/**
 * An anchor or a stage's index; null if the move leads nowhere.
 * @param {MoveName} name
 * @param {Api.StepAt} step
 * @param {Api.Outline} outline
 */
export function destinationOf(name, { anchor, moves }, outline) {
  if (name === "previous" || name === "next") return nearestStop(outline, anchor.stage, name === "next" ? 1 : -1);
  return moves[name].stage === anchor.stage && moves[name].call === anchor.call ? null : moves[name];
}

/** @param {MoveName} name */
export function move(name) {
  moveBy((step, outline) => destinationOf(name, step, outline));
}

/** Holds the view while the agent goes on, or follows it again. */
export function togglePause() {
  moveBy(({ anchor }, outline) => {
    if (isFollowing(outline)) return anchor;
    if (outline.live) choose({ ...NO_CURSOR, scope: null });
  });
}

export function nextFinding() {
  moveBy(({ anchor }, { findings }) => {
    const places = findings.flatMap((finding) => finding.anchor ?? []).sort(compareCursors);
    return places.find((place) => compareCursors(place, anchor) > 0) ?? places[0] ?? say("The run has no findings.");
  });
}

/**
 * @param {Api.Anchor} one
 * @param {Api.Anchor} other
 */
export function compareCursors(one, other) {
  return one.stage - other.stage || (one.call ?? -1) - (other.call ?? -1);
}

/** @param {1 | -1} direction */
export async function nextHit(direction) {
  const [found, step, current] = [await arrived(useHits), await arrived(useStep), numberParam("hit")];
  if (!found?.hits.length || !step) return say("There is no match.");
  const ahead = found.hits.findIndex(({ anchor }) => anchor && compareCursors(anchor, step.anchor) >= 0);
  const next = current === null ? Math.max(0, ahead) - +(direction < 0) : current + direction;
  choose({ ...NO_CURSOR, view: "debugger", scope: null, hit: (next + found.hits.length) % found.hits.length });
}

/** A cursor on a hit, named by its step instead, so that it outlasts the search and other views know it. */
export function cursorWithoutHit() {
  const anchor = param("hit") !== null && useStep()?.anchor;
  return anchor ? anchorParams(anchor) : { hit: null };
}

/** @param {string} text */
export function searchFor(text) {
  choose({
    ...cursorWithoutHit(),
    find: text,
    ...(text && { view: "debugger", pane: "tree" }),
  });
}
