// The query string, as an option on each line. Any option can be given here, whatever the body is.

import { byId } from "../base/dom.js";
import { change, current } from "../request/work.js";

/** @import { Request } from "../request/request.js" */

const textarea = byId("query", HTMLTextAreaElement);

/**
 * An option that is repeated is a list, as in a query string.
 * @param {string} text
 * @returns {Request["query"]}
 */
function parse(text) {
  const query = new Map();
  for (const line of text.split("\n")) {
    const [, key, value = ""] = /^\s*([^=\s]+)\s*=?(.*)$/.exec(line) ?? [];
    if (key) query.set(key, query.has(key) ? `${query.get(key)},${value.trim()}` : value.trim());
  }
  return Object.fromEntries(query);
}

/** @param {Request} request */
export function showQuery({ query }) {
  if (JSON.stringify(parse(textarea.value)) !== JSON.stringify(query)) {
    textarea.value = Object.entries(query)
      .map(([key, value]) => `${key}=${value}`)
      .join("\n");
  }
  textarea.rows = Math.min(5, textarea.value.split("\n").length);
  textarea.ariaInvalid = null;
}

/**
 * Begins a line for an option, for the user to finish.
 * @param {string} key
 */
export function promptFor(key) {
  textarea.value = `${textarea.value.trimEnd()}\n${key}=`.trimStart();
  textarea.rows = Math.min(5, textarea.value.split("\n").length);
  textarea.focus();
}

export function markQuery() {
  textarea.ariaInvalid = "true";
}

textarea.addEventListener("input", () => {
  change({ ...current(), query: parse(textarea.value) }, "query", true);
});
