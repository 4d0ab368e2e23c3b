// All that the user has chosen is in the address, so that a link, Back and a reload bring it back.

import { redraw } from "./frame.js";

/** @typedef {Record<string, string | number | null | undefined>} Params */

/** Browsers ignore a page that rewrites its address much faster. */
const ADDRESS_PAUSE_MS = 60;
/** Every way in which an address can say where the cursor is. */
export const NO_CURSOR = { at: null, call: null, seq: null, about: null, hit: null, number: null, failed: null };

const address = { params: new URLSearchParams(location.hash.slice(1)), writtenAt: -Infinity, timer: 0 };

addEventListener("hashchange", () => {
  clearTimeout(address.timer);
  address.params = new URLSearchParams(location.hash.slice(1));
  redraw();
});

/** @param {string} name */
export function param(name) {
  return address.params.get(name);
}

/**
 * @param {string} name
 * @returns {number | null} Null also for what is no whole number.
 */
export function numberParam(name) {
  const text = param(name) ?? "";
  return /^\d{1,15}$/.test(text) ? Number(text) : null;
}

export function chosenScope() {
  return param("scope") ?? "space";
}

/** The cursor's seq, however the address names it. */
export function chosenSeq() {
  return numberParam("seq") ?? (parseInt(param("at") ?? "") || null);
}

/**
 * Those that have a value, in the order of their names.
 * @param {Params} params
 */
export function givenParams(params) {
  const given = Object.entries(params).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return given.map(([name, value]) => [name, String(value)]).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** @param {Params} params */
export function linkTo(params) {
  return `#${new URLSearchParams(givenParams({ ...params, scope: params.scope === "space" ? null : params.scope }))}`;
}

/** @param {Params} changes */
export function linkWith(changes) {
  return linkTo({ ...Object.fromEntries(address.params), ...changes });
}

/** @param {Api.Anchor} anchor */
export function anchorParams({ scope, at, call }) {
  return { ...NO_CURSOR, view: "debugger", scope, at, call: call === null ? null : call + 1 };
}

/**
 * @param {string} scope
 * @param {number} seq
 * @param {string | null} [about] Tells the step from others in its record: a file, a command, a title or a call's id.
 */
export function seqParams(scope, seq, about) {
  return { ...NO_CURSOR, view: "debugger", scope, seq, about };
}

/**
 * Changes the address without adding to the history.
 * @param {Params} changes
 */
export function choose(changes) {
  const link = linkWith(changes);
  const write = () => {
    address.writtenAt = performance.now();
    history.replaceState(null, "", link);
  };
  address.params = new URLSearchParams(link.slice(1));
  clearTimeout(address.timer);
  if (performance.now() - address.writtenAt > ADDRESS_PAUSE_MS) write();
  else address.timer = setTimeout(write, ADDRESS_PAUSE_MS);
  redraw();
}

/**
 * As a click on a link does.
 * @param {Params} changes
 */
export function visit(changes) {
  const link = linkWith(changes);
  history.replaceState(null, "", linkWith({}));
  history.pushState(null, "", link);
  choose(changes);
}
