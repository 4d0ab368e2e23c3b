// The timeline's events: fetching them, choosing those to show, and exporting exactly those.

import { ask, say, useLoaded } from "../core/data.js";
import { isExport } from "../core/embedded.js";
import { remembered } from "../core/frame.js";
import { param } from "../core/route.js";
import { apiUrl, request } from "../core/server.js";

/**
 * As the run grows, this asks only for what follows the last event that no later one can fold.
 * @param {string} scope
 */
export function useEvents(scope) {
  const run = param("run");
  /** @param {{ rewrites: number, events: Api.Event[] } | undefined} known */
  const load = async (known) => {
    const settled = known?.events.slice(0, known.events.findLastIndex((event) => event.delta === null) + 1) ?? [];
    const from = settled.length > 0 ? settled[settled.length - 1].seq + 1 : null;
    const [{ rewrites }, fresh] = await Promise.all([ask("outline", {}, run), ask("timeline", { scope, from }, run)]);
    const isRewritten = from !== null && rewrites !== known?.rewrites;
    return { rewrites, events: isRewritten ? await ask("timeline", { scope }, run) : settled.concat(fresh) };
  };
  return useLoaded(`${run} ${scope} events`, load)?.events;
}

/**
 * The names in a parameter that holds several, a line each.
 * @param {string | null} text
 */
export function namesIn(text) {
  return new Set(text?.split("\n"));
}

export const shownEvents = remembered(
  /**
   * @param {Api.Event[]} events
   * @param {number[] | undefined} matches
   * @param {string | null} hiddenCategories
   * @param {string | null} hiddenTypes
   * @param {string | null} origin
   * @param {number | null} windowMs
   * @param {number | null} cleared The last seq that Clear hid.
   */
  (events, matches, hiddenCategories, hiddenTypes, origin, windowMs, cleared) => {
    const [categories, types, matching] = [
      namesIn(hiddenCategories),
      namesIn(hiddenTypes),
      matches && new Set(matches),
    ];
    const timeOf = (/** @type {Api.Event} */ event) => Date.parse(event.time ?? "") || -Infinity;
    const newest = windowMs ? events.reduce((latest, event) => Math.max(latest, timeOf(event)), 0) : 0;
    return events.filter(
      (event) =>
        event.seq > (cleared ?? 0) &&
        !categories.has(event.category) &&
        !types.has(event.type) &&
        (!matching || matching.has(event.seq)) &&
        (!origin || event.originName === origin) &&
        (!windowMs || timeOf(event) >= newest - windowMs),
    );
  },
);

/**
 * @param {Api.Event[]} events
 * @param {string} scope
 */
async function rowsAsJson(events, scope) {
  const row = async (/** @type {Api.Event} */ event) => {
    const { record, withheld } = await ask("record", { scope, seq: event.seq });
    return { ...event, record, withheld };
  };
  return new Blob([JSON.stringify(await Promise.all(events.map(row)), null, 2)]);
}

/**
 * @param {string} id
 * @param {string} scope
 * @param {Api.Event[]} events
 * @param {string} format An exported page can make only `json`.
 */
export async function exportEvents(id, scope, events, format) {
  if (events.length === 0) return say("No event is on display, so there is nothing to export.");
  const options = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(events.map(({ seq }) => seq)),
  };
  try {
    const file = isExport
      ? await rowsAsJson(events, scope)
      : await (await request(apiUrl(`export/${id}`, { format, scope }), options)).blob();
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(file),
      download: `${id}-timeline.${format}`,
    });
    link.click();
  } catch (error) {
    say(`The export failed. ${/** @type {Error} */ (error).message}`);
  }
}
