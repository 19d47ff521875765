// The value of every state: bars coloured by action for a few, and a line for many.

import { PALETTE_SIZE, chartOn } from "./charts.js";
import { byId } from "./dom.js";
import { plural } from "./format.js";
import { actionName } from "./names.js";
import { NO_ACTION, nameAt } from "./solution.js";

/** @import { Plot, Point, Series } from "./charts.js" */
/** @import { Result } from "./solver.js" */

const MOST_BARS = 64;
const BUCKETS = 500;
const draw = chartOn(byId("values", HTMLCanvasElement));

/**
 * The lowest and the highest of each run of states, which draw the same line as all of them.
 * @param {Float64Array} values
 * @returns {Point[]}
 */
export function envelope(values) {
  const points = [];
  const size = Math.ceil(values.length / BUCKETS);
  for (let start = 0; start < values.length; start += size) {
    let [low, high] = [-1, -1];
    for (let state = start; state < Math.min(start + size, values.length); state++) {
      if (!Number.isFinite(values[state])) continue;
      if (low < 0 || values[state] < values[low]) low = state;
      if (high < 0 || values[state] > values[high]) high = state;
    }
    if (low < 0) continue;
    for (const x of new Set([Math.min(low, high), Math.max(low, high)]))
      points.push({ x, y: values[x] });
  }
  return points;
}

/**
 * @param {Result} result
 * @returns {Pick<Plot, "x" | "y" | "bars">}
 */
export function byState({ solution: { answer, values } }) {
  const quantity = answer.objective === "minimize" ? "cost" : "value";
  return {
    x: { title: "State", name: (state) => nameAt(answer.states, state) },
    y: { title: `${answer.criterion === "average" ? "Relative" : "Expected"} ${quantity}` },
    bars: values.length <= MOST_BARS ? values.length : undefined,
  };
}

/**
 * @param {Result} result
 * @param {Point[]} points
 * @returns {Series[] | undefined} None where the colours would run out.
 */
function splitByAction(result, points) {
  const { policy, answer } = result.solution;
  const actions = [...new Set(policy)].sort((a, b) => a - b);
  if (actions.length > PALETTE_SIZE) return undefined;
  const keepsColors = actions.every((action) => action < PALETTE_SIZE - 1);
  const prefix = answer.actions || result.model.summary.form === "grid" ? "" : "action ";
  return actions.map((action, rank) => ({
    label: action === NO_ACTION ? "terminal" : prefix + actionName(result, action),
    points: points.filter(({ x }) => policy[x] === action),
    color: keepsColors ? (action + PALETTE_SIZE) % PALETTE_SIZE : rank,
    isInLegend: true,
  }));
}

/** @param {Result} result */
export function showValues(result) {
  const { values } = result.solution;
  const [frame, points] = [byState(result), envelope(values)];
  const split = frame.bars ? splitByAction(result, points) : undefined;
  draw({ ...frame, isStacked: true, series: split ?? [{ label: "Value", points, color: 0 }] });
  const infinite = values.reduce((count, value) => count + Number(!Number.isFinite(value)), 0);
  byId("values-note").textContent = [
    split ? "Coloured by the chosen action." : "",
    values.length > 2 * BUCKETS
      ? "The line passes through the extremes of every run of states."
      : "",
    infinite ? `Left out: ${plural(infinite, "infinite value")}.` : "",
  ].join(" ");
}
