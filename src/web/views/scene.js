// What the views show: an answer, and the part of it that the user is looking at.

import { usualSlice } from "../answer/slice.js";
import { startText } from "../request/start.js";

/** @import { Slice } from "../answer/slice.js" */
/** @import { Model, Solution } from "../answer/solution.js" */
/** @import { Result } from "../server/solver.js" */

/**
 * @typedef {object} Scene
 * @property {Result} result
 * @property {Model} model
 * @property {Solution} solution The result's own, another slice of it, or an earlier iteration.
 * @property {number} [iteration] Where it is an earlier one.
 * @property {number} stage From the first that was solved.
 * @property {Slice} slice
 * @property {Solution} [rule] What the user's rule earns.
 * @property {Map<number, number>} [edits] While a rule is made in the table: its actions by state.
 */

/** @type {Scene | undefined} */
let scene;
/** @type {((scene: Scene) => void)[]} */
const listeners = [];

/** @param {(scene: Scene) => void} listener */
export function onScene(listener) {
  listeners.push(listener);
}

export function currentScene() {
  return scene;
}

/**
 * The last answer for a request's model, whatever its options were then.
 * @param {import("../request/request.js").Request} request
 */
export function resultFor(request) {
  return scene?.result.request.id === request.id ? scene.result : undefined;
}

/** @param {Partial<Scene>} changes */
export function changeScene(changes) {
  scene = /** @type {Scene} */ ({ ...scene, ...changes });
  for (const listener of listeners) listener(scene);
}

/** @param {Result} result */
function outline({ request, solution: { states, stages } }) {
  return JSON.stringify([request.id, states.variables.map(({ name }) => name), Boolean(stages)]);
}

/**
 * The slice and the stage stay in view while the same model is changed.
 * @param {Result} result
 */
export function showResult(result) {
  const { request, model, solution } = result;
  const { states, stages } = solution;
  const kept = scene && !result.at && outline(scene.result) === outline(result) ? scene : undefined;
  const isWide = states.kind !== "labels" && !result.at;
  const whole = (result.at && model.states) || states;
  const slice =
    kept?.slice ?? usualSlice(whole, isWide && Number(stages?.count) > 1, startText(request));
  const fixed = slice.fixed.map((position, i) => Math.min(position, states.variables[i].size - 1));
  const stage = Math.min(kept?.stage ?? 0, (stages?.count ?? 1) - 1);
  scene = undefined;
  changeScene({ result, model, solution, stage, slice: { ...slice, fixed } });
}
