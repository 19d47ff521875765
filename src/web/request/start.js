// A request's start, and the one to take where it has none.

import { stateText } from "../answer/names.js";
import { startOption } from "../answer/space.js";
import { readMap } from "./map.js";
import { readOption, written } from "./options.js";

/** @import { Result } from "../server/solver.js" */
/** @import { Request } from "./request.js" */

/**
 * As a person would type it.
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

/**
 * A grid's first cell marked S, or else the first state.
 * @param {Result} result
 */
function usualStart({ request, model, solution }) {
  const state = Math.max(0, readMap(request)?.join("").indexOf("S") ?? 0);
  return /** @type {const} */ ([model.states ?? solution.states, state]);
}

/**
 * For a question that needs a start. A model may have one that its request does not show.
 * @param {Result} result
 * @returns {import("../base/types.js").Options}
 */
export function missingStart(result) {
  const hasStart = result.solution.answer.start_value !== undefined;
  return hasStart ? {} : { start: startOption(...usualStart(result)) };
}

/** @param {Result} result */
export function startNote(result) {
  if (!("start" in missingStart(result))) return "";
  return `The request has no start, so this is from ${stateText(...usualStart(result))}.`;
}
