// Where answers come from: the server, or in an exported page the data inside it.

/** @typedef {any} Json What agentdbg computed, with the keys that docs/json.md lists. */
/** @typedef {Record<string, string | number | null | undefined>} Parameters_ */
/** @typedef {{ element: HTMLElement, show(): Promise<void>, grew?(): Promise<void>, press?(key: string): boolean }} View */

/** @type {{ answers: Record<string, Json>, pool: Json[] } | null} */
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");
const token = new URLSearchParams(location.search).get("token");

/** @param {Parameters_} parameters */
function given(parameters) {
  const present = Object.entries(parameters).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return present.map(([name, value]) => [name, String(value)]).sort(([a], [b]) => (a < b ? -1 : 1));
}

/**
 * @param {string} path
 * @param {Parameters_} parameters
 */
function apiUrl(path, parameters) {
  return `/api/${path}?${new URLSearchParams(given({ ...parameters, token }))}`;
}

/**
 * @param {string} path
 * @param {Parameters_} parameters
 * @returns {Promise<Json>}
 */
async function fetchJson(path, parameters) {
  const response = await fetch(apiUrl(path, parameters));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * @param {Json} packed
 * @returns {Json}
 */
function unpack(packed) {
  if (typeof packed === "number") return embedded?.pool[packed];
  if (Array.isArray(packed)) return packed.map(unpack);
  return Object.fromEntries(Object.entries(packed).map(([key, value]) => [key, unpack(value)]));
}

/**
 * @param {string} view
 * @param {Parameters_} parameters
 */
function lookUp(view, parameters) {
  const packed = embedded?.answers[[view, ...given(parameters).map((pair) => pair.join("="))].join(" ")];
  if (packed === undefined) throw new Error("That is not in this export.");
  return unpack(packed);
}

/** The open run, and the one cursor that all its views share. */
class Session {
  /** @param {string} id */
  constructor(id) {
    this.id = id;
    /** @type {Json} */
    this.outline = null;
    /** @type {{ stage: number, call: number | null }} */
    this.cursor = { stage: 0, call: null };
    this.scope = "space";
    /** @type {number | null} */
    this.seq = null;
    /** @type {Map<string, Promise<Json>>} */
    this.pages = new Map();
    /** Live, the cursor stays on the newest stage unless the user holds it. */
    this.isPaused = false;
  }

  /**
   * @param {string} view
   * @param {Parameters_} parameters
   * @returns {Promise<Json>}
   */
  async ask(view, parameters = {}) {
    return embedded ? lookUp(view, parameters) : fetchJson(`runs/${this.id}/${view}`, parameters);
  }

  /**
   * @param {"rows" | "cells"} view
   * @param {number} page
   */
  page(view, page) {
    const key = `${view} ${page}`;
    const answer = this.pages.get(key) ?? this.ask(view, { page });
    this.pages.set(key, answer);
    return answer;
  }

  async load() {
    this.outline = await this.ask("outline");
    this.pages.clear();
  }

  /**
   * The seqs of the events that hold a text.
   * @param {string} text
   * @param {Json[]} events
   * @returns {Promise<number[]>}
   */
  async matches(text, events) {
    if (!embedded) return this.ask("matches", { scope: this.scope, text });
    const holds = (/** @type {Json} */ event) => {
      const { record } = lookUp("record", { scope: event.scope, seq: event.seq });
      return [event.type, event.summary, JSON.stringify(record)].join("\n").toLowerCase().includes(text.toLowerCase());
    };
    return events.filter(holds).map((event) => event.seq);
  }

  /**
   * @param {string} view
   * @param {string} scope
   * @param {number | null} seq
   */
  link(view, scope, seq) {
    return linkTo({ run: this.id, view, scope: scope === "space" ? null : scope, seq });
  }
}

/** @param {Parameters_} parameters */
function linkTo(parameters) {
  return `#${new URLSearchParams(given(parameters))}`;
}
