// Talking to `agentdbg serve`.

import { givenParams } from "./route.js";

/** @import { Params } from "./route.js" */

/** The question was understood and refused, so there is no point in asking it again. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {Params} params
 */
export function apiUrl(path, params) {
  const token = new URLSearchParams(location.search).get("token");
  return `/api/${path}?${new URLSearchParams(givenParams({ ...params, token }))}`;
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (!response.ok) throw new (response.status < 500 ? Refusal : Error)(await response.text());
  return response;
}
