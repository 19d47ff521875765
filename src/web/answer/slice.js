// A slice of the states: one or two variables lie along the axes of a picture, and the rest are
// fixed. The stage of a finite horizon can be an axis too.

import { findMember } from "./search.js";
import { positionOf, valueAt } from "./space.js";

/** @import { Space } from "./space.js" */

/**
 * @typedef {object} Slice
 * @property {number} x The index of a variable, or STAGE.
 * @property {number} y The same, or NO_AXIS.
 * @property {number[]} fixed A position for each variable, and an axis that is fetched as a
 *   sample passes through it too.
 */

export const STAGE = -1;
export const NO_AXIS = -2;
const MOST_CELLS_ACROSS = 500;

/**
 * Along the two variables with the most values, and through the start.
 * @param {Space} states
 * @param {boolean} hasStages
 * @param {string} start
 * @returns {Slice}
 */
export function usualSlice(states, hasStages, start) {
  const { variables } = states;
  const bySize = [...variables.keys()].sort((a, b) => variables[b].size - variables[a].size);
  const axes = bySize.filter(
    (index, rank) => rank === 0 || (rank === 1 && variables[index].size > 1),
  );
  const [x, y = NO_AXIS] = axes.sort((a, b) => a - b);
  const through = variables.length > 2 && start ? Math.max(0, findMember(states, start)) : 0;
  const fixed = variables.map((_, index) => positionOf(states, through, index));
  // The stage says more than a switch does.
  const isNarrow = y === NO_AXIS || variables[bySize[1]].size <= 2;
  return hasStages && isNarrow ? { x: STAGE, y: bySize[0], fixed } : { x, y, fixed };
}

/**
 * @param {Slice} slice
 * @returns {number[]} The variables that are not axes.
 */
export function fixedVariables({ x, y, fixed }) {
  return [...fixed.keys()].filter((index) => index !== x && index !== y);
}

/**
 * The positions that a heat map has room for along an axis.
 * @param {number} size
 * @param {number} through One of them.
 */
export function sampleOf(size, through = 0) {
  const step = Math.ceil(size / MOST_CELLS_ACROSS);
  const first = through % step;
  return { first, step, count: Math.ceil((size - first) / step) };
}

/**
 * The states that are drawn, as the option `at` takes them.
 * @param {Space} states
 * @param {Slice} slice
 */
export function sliceOption({ variables }, slice) {
  const fixed = fixedVariables(slice);
  /** @type {[string, unknown][]} */
  const entries = [];
  variables.forEach((variable, index) => {
    const { first, step } = sampleOf(variable.size, slice.fixed[index]);
    if (fixed.includes(index)) entries.push([variable.name, valueAt(variable, slice.fixed[index])]);
    else if (slice.y !== NO_AXIS && step > 1)
      entries.push([variable.name, { every: step, from: valueAt(variable, first) }]);
  });
  return Object.fromEntries(entries);
}

/**
 * @param {Space} states
 * @param {Slice} slice
 * @param {(state: number) => void} visit
 */
export function forEachState(states, slice, visit) {
  const others = fixedVariables(slice);
  next: for (let state = 0; state < states.count; state++) {
    for (const index of others) {
      if (positionOf(states, state, index) !== slice.fixed[index]) continue next;
    }
    visit(state);
  }
}
