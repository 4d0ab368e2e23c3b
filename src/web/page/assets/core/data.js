// The answers that views draw on. A view asks for what it needs each time that it is drawn, and gets `undefined` until
// that has arrived. When the run grows, an old answer stands until the new one is here.

import { isExport } from "./embedded.js";
import { redraw, redrawUnlessPressed } from "./frame.js";
import { answerOffline } from "./offline.js";
import { givenParams, param } from "./route.js";
import { Refusal, apiUrl, request } from "./server.js";

/**
 * @import { Params } from "./route.js"
 * @typedef {{ value?: unknown, error?: Error, edition: number, loading?: Promise<void>, isResting?: boolean }} Answer
 */

const MAX_ANSWERS = 300;
const RETRY_MS = 1500;
/** A question that took longer is given as long a rest, so that a live run does not keep the server on it. */
const SLOW_MS = 150;

/** The least recently used is first. @type {Map<string, Answer>} */
const answers = new Map();
/** @type {Map<string, unknown>} */
const lastShown = new Map();
let edition = 0;

/** What went wrong with the answers that this drawing asked for. @type {Set<Error>} */
export const troubles = new Set();

/** Every answer is now out of date. */
export function outdate() {
  edition++;
  redrawUnlessPressed();
}

export function retryNow() {
  for (const answer of answers.values()) answer.isResting = false;
  outdate();
}

/**
 * @template T
 * @param {string} key
 * @param {(previous: T | undefined) => Promise<T>} load
 */
export function useLoaded(key, load) {
  const answer = answers.get(key) ?? { edition: -1 };
  answers.delete(key);
  answers.set(key, answer);
  if (answers.size > MAX_ANSWERS) answers.delete(answers.keys().next().value ?? key);
  if (answer.edition !== edition && !answer.loading && !answer.isResting) {
    answer.loading = renew(answer, load(/** @type {T | undefined} */ (answer.value)));
  }
  if (answer.error) troubles.add(answer.error);
  return /** @type {T | undefined} */ (answer.value);
}

/**
 * @param {Answer} answer
 * @param {Promise<unknown>} arriving
 */
async function renew(answer, arriving) {
  const [asked, started] = [edition, performance.now()];
  try {
    Object.assign(answer, { value: await arriving, error: undefined, edition: asked });
    if (performance.now() - started > SLOW_MS && asked !== edition) rest(answer, performance.now() - started);
  } catch (error) {
    answer.error = /** @type {Error} */ (error);
    if (error instanceof Refusal) Object.assign(answer, { value: undefined, edition: asked });
    else rest(answer, RETRY_MS);
  }
  answer.loading = undefined;
  redrawUnlessPressed();
}

/**
 * @param {Answer} answer
 * @param {number} ms
 */
function rest(answer, ms) {
  answer.isResting = true;
  setTimeout(() => {
    answer.isResting = false;
    redrawUnlessPressed();
  }, ms);
}

/**
 * Asks about a run, with no regard to what is known.
 * @template {keyof Api.Views} View
 * @param {View} view
 * @param {Params} params
 * @returns {Promise<Api.Views[View]>}
 */
export async function ask(view, params = {}, run = param("run")) {
  if (isExport) return /** @type {Api.Views[View]} */ (answerOffline(view, params));
  return (await request(apiUrl(`runs/${encodeURIComponent(run ?? "")}/${view}`, params))).json();
}

/**
 * @template {keyof Api.Views} View
 * @param {View} view
 * @param {Params} params
 */
export function use(view, params = {}, run = param("run")) {
  return useLoaded(JSON.stringify([run, view, givenParams(params)]), () => ask(view, params, run));
}

/**
 * Asks about all runs.
 * @template {keyof Api.Routes} Route
 * @param {Route} route
 * @param {Params} params
 * @returns {Api.Routes[Route] | undefined}
 */
export function useRoute(route, params) {
  const url = apiUrl(route, params);
  return useLoaded(url, async () => (await request(url)).json());
}

/**
 * The value, or while that is on its way the last one of this slot, so that a pane does not blink at each step.
 * @template T
 * @param {string} slot
 * @param {T | undefined} value
 */
export function orLast(slot, value) {
  const key = `${param("run")} ${slot}`;
  if (value !== undefined || troubles.size > 0) lastShown.set(key, value);
  return /** @type {T | undefined} */ (lastShown.get(key));
}

/**
 * For a handler: waits until all that `read` uses has arrived. It gives `undefined` if something never does.
 * @template T
 * @param {() => T | undefined} read
 */
export async function arrived(read) {
  for (;;) {
    const value = read();
    const loading = [...answers.values()].flatMap((answer) => answer.loading ?? []);
    if (value !== undefined || loading.length === 0) return value;
    await Promise.race(loading);
  }
}

/** A short message about what the user just did. */
export const notice = { text: "", timer: 0 };
const NOTICE_MS = 5000;

/** @param {string} text */
export function say(text) {
  clearTimeout(notice.timer);
  notice.text = text;
  if (text) notice.timer = setTimeout(() => say(""), NOTICE_MS);
  redraw();
}
