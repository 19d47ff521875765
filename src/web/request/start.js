// A request's start, as a person would type it.

import { readOption, written } from "./options.js";

/** @import { Request } from "./request.js" */

/**
 * @param {Request} request
 * @returns {string} Empty if it has none.
 */
export function startText(request) {
  const start = readOption(request, "start");
  if (start === undefined) return written(request, "start").text ?? "";
  if (start === null || typeof start !== "object") return String(start ?? "");
  if (Array.isArray(start)) return JSON.stringify(start);
  const entries = Object.entries(start);
  const isOneName = entries.length === 1 && entries[0][1] === 1 && /\W/.test(entries[0][0]);
  if (isOneName && !/^\w+\[\d+\]$/.test(entries[0][0])) return entries[0][0];
  return entries.map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join(", ");
}
