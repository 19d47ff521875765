// The request that is being worked on, and those before it. Everything that edits a request calls
// `change`, and everything that shows one listens here.

import { requestOfText } from "./request.js";
import { loadWork, saveWork } from "./storage.js";

/** @import { Request } from "./request.js" */
/** @typedef {(request: Request, isTyping: boolean) => void} Listener */

const MOST_STEPS = 200;
/** Changes from one source that are closer together than this are undone as one. */
const STEP_MILLISECONDS = 1500;

/** @type {Request[]} */
let steps = [];
let position = -1;
let last = { source: "", time: 0 };
/** @type {Listener[]} */
const listeners = [];
const BLANK = requestOfText("", "formulas");

export function current() {
  return steps[position] ?? BLANK;
}

/** @param {Listener} listener */
export function onRequest(listener) {
  listeners.push(listener);
}

export function announce(isTyping = false) {
  saveWork({ steps, position });
  for (const listener of listeners) listener(current(), isTyping);
}

/**
 * @param {Request} request
 * @param {string} source Names a slider or a text, whose changes come in runs.
 * @param {boolean} isTyping Whether more is likely to come, so that solving should wait.
 */
export function change(request, source = "", isTyping = false) {
  const time = performance.now();
  const isSameRun = source && source === last.source && time - last.time < STEP_MILLISECONDS;
  const isSameStep = isSameRun && request.id === current().id;
  steps = [...steps.slice(0, position + (isSameStep ? 0 : 1)), request].slice(-MOST_STEPS);
  position = steps.length - 1;
  last = { source, time };
  announce(isTyping);
}

/**
 * Changes the request without making a step to undo.
 * @param {Request} request
 */
export function amend(request) {
  steps[position] = request;
  announce();
}

/** @param {-1 | 1} direction Undo, or redo. */
export function canStep(direction) {
  return steps[position + direction] !== undefined;
}

/** @param {-1 | 1} direction */
export function step(direction) {
  if (!canStep(direction)) return;
  position += direction;
  last.source = "";
  announce();
}

/** Takes up the work that this browser kept, without announcing it. */
export async function restore() {
  const kept = await loadWork();
  if (kept && position < 0) ({ steps, position } = kept);
  return { isFound: position >= 0, lost: kept?.lost };
}
