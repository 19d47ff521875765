// What the views show: an answer, and the part of it that the user is looking at.

import { STAGE, usualSlice } from "../answer/slice.js";
import { startText } from "../request/start.js";

/** @import { Slice } from "../answer/slice.js" */
/** @import { Model, Solution } from "../answer/solution.js" */
/** @import { Space } from "../answer/space.js" */
/** @import { Request } from "../request/request.js" */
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
 * @param {Request} request
 */
export function resultFor(request) {
  return scene?.result.request.id === request.id ? scene.result : undefined;
}

/** @param {Partial<Scene>} changes */
export function changeScene(changes) {
  scene = /** @type {Scene} */ ({ ...scene, ...changes });
  for (const listener of listeners) listener(scene);
}

/**
 * The slice stays in view while the same model is changed, as far as it still has those variables.
 * @param {Request} request
 * @param {Space} states
 * @param {boolean} hasStages Whether the stage can be an axis.
 * @returns {Slice}
 */
export function sliceFor(request, states, hasStages) {
  const outline = (/** @type {Space} */ space) => String(space.variables.map(({ name }) => name));
  const isKept =
    scene &&
    resultFor(request) &&
    outline(scene.solution.states) === outline(states) &&
    hasStageAxis(scene.result) === hasStages &&
    (hasStages || ![scene.slice.x, scene.slice.y].includes(STAGE));
  const slice = scene && isKept ? scene.slice : usualSlice(states, hasStages, startText(request));
  const fixed = slice.fixed.map((position, i) => Math.min(position, states.variables[i].size - 1));
  return { ...slice, fixed };
}

/** @param {Result} result */
function hasStageAxis({ solution: { states, stages }, slice }) {
  return !slice && states.kind !== "labels" && Number(stages?.count) > 1;
}

/** @param {Result} result */
export function showResult(result) {
  const { request, model, solution } = result;
  const slice = result.slice ?? sliceFor(request, solution.states, hasStageAxis(result));
  const last = (solution.stages?.count ?? 1) - 1;
  const stage = scene && resultFor(request) ? Math.min(scene.stage, last) : 0;
  scene = undefined;
  changeScene({ result, model, solution, stage, slice });
}
