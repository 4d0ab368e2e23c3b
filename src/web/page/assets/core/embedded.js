// The data inside an exported page.

import { givenParams } from "./route.js";
import { Refusal } from "./server.js";

/** @import { Params } from "./route.js" */

/** @type {{ answers: Record<string, unknown>, pool: unknown[] } | null} */
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");
/** @type {Map<string, unknown>} */
const unpacked = new Map();

export const isExport = embedded !== null;

/** @type {Api.Vocabulary} */
export const vocabulary = JSON.parse(document.getElementById("vocabulary")?.textContent ?? "null");

/**
 * A string is `'` and its text, or else the number of an item of the pool.
 * @param {unknown} packed
 * @returns {unknown}
 */
function unpack(packed) {
  if (typeof packed === "string") {
    if (packed.startsWith("'")) return packed.slice(1);
    if (!unpacked.has(packed)) unpacked.set(packed, unpack(embedded?.pool[Number(packed)]));
    return unpacked.get(packed);
  }
  if (Array.isArray(packed)) return packed.map(unpack);
  if (typeof packed !== "object" || packed === null) return packed;
  return Object.fromEntries(Object.entries(packed).map(([key, value]) => [key, unpack(value)]));
}

/**
 * @template {keyof (Api.Views & Api.Tables)} Name
 * @param {Name} name
 * @param {Params} params
 */
export function lookUp(name, params = {}) {
  const packed = embedded?.answers[[name, ...givenParams(params).map((pair) => pair.join("="))].join(" ")];
  if (packed === undefined) throw new Refusal("That is not in this export.");
  return /** @type {(Api.Views & Api.Tables)[Name]} */ (unpack(packed));
}
