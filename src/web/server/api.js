// Calls to the API: addresses, the token, and problem documents as exceptions.

import { toQueryText } from "../request/options.js";
import { contentType } from "../request/request.js";
import { askForToken, currentToken } from "./token.js";

/** @import { Options, Problem } from "../base/types.js" */
/** @import { Request } from "../request/request.js" */

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/**
 * @param {unknown} error
 * @param {string} key
 */
export function isAbout(error, key) {
  return error instanceof Refusal && error.problem.pointer?.split("/")[1] === key;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Relative to the page, so that the dashboard also works under a proxy's path prefix.
 * @param {string} path
 * @param {Options} options
 */
export function address(path, options = {}) {
  const url = new URL(`.${path}`, document.baseURI);
  for (const [key, value] of Object.entries(options))
    url.searchParams.set(key, toQueryText(key, value));
  return url;
}

/**
 * @param {string} path
 * @param {Request} request
 * @param {Options} options They replace those of its query, which wins over the body.
 */
export function addressFor(path, { query }, options = {}) {
  const url = address(path, options);
  for (const [key, text] of Object.entries(query)) {
    if (!Object.hasOwn(options, key) && !Object.hasOwn(options, key.split(".")[0]))
      url.searchParams.append(key, text);
  }
  return url;
}

/** @param {Response} response */
async function failureOf(response) {
  return response.headers.get("Content-Type")?.startsWith("application/problem+json")
    ? new Refusal(await response.json())
    : new Error(`The server answered ${response.status} ${response.statusText}.`);
}

/**
 * @param {URL} url
 * @param {RequestInit} init
 * @returns {Promise<Response>} A successful one.
 */
export async function send(url, init = {}) {
  const token = currentToken();
  const headers = new Headers(init.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(url, { ...init, headers }).catch((cause) => {
    init.signal?.throwIfAborted();
    throw new Error("The server cannot be reached. Check that mdpd is running.", { cause });
  });
  if (response.ok) return response;
  if (response.status === 401 && (await askForToken())) return send(url, init);
  throw await failureOf(response);
}

/**
 * @param {string} path
 * @param {Options} [options]
 * @param {RequestInit} [init]
 */
export function get(path, options, init) {
  return send(address(path, options), init);
}

/**
 * @param {Request["parts"]} parts
 * @param {Options} attached
 * @returns {{ body: BodyInit, type?: string }}
 */
function bodyOf(parts, attached) {
  const [first] = parts;
  const values = Object.entries(attached);
  if (parts.length + values.length === 1) return { body: first.content, type: contentType(first) };
  const body = new FormData();
  for (const part of parts) {
    const isAlone = parts.length === 1;
    const file = new Blob([part.content], { type: isAlone ? contentType(part) : "" });
    // Among several files a name has meaning, which that of a lone file must not gain.
    body.append("file", file, isAlone ? "request" : part.name);
  }
  for (const [key, value] of values)
    body.append(key, new Blob([JSON.stringify(value)]), `${key}.json`);
  return { body };
}

/**
 * The page shows every state, so it leaves out a request's `at`.
 * @param {string} path
 * @param {Request} request
 * @param {Options} options
 * @param {{ signal?: AbortSignal, accept?: string, attached?: Options }} [extras] `attached` holds
 *   the options that are too long for a query.
 */
export function post(path, request, options, { signal, accept, attached = {} } = {}) {
  const { body, type } = bodyOf(request.parts, attached);
  const headers = { ...(type && { "Content-Type": type }), ...(accept && { Accept: accept }) };
  const url = addressFor(path, request, { at: null, ...options });
  return send(url, { method: "POST", headers, body, signal });
}
