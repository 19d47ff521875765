// Layers over the slice in view: lines along one axis, or a heat map over two.

import { actionName, choiceText, stateText } from "../answer/names.js";
import { NO_AXIS, STAGE, forEachState, sampleOf } from "../answer/slice.js";
import { LEAST_LOGIT_CHANCE, NO_ACTION, actionAt } from "../answer/solution.js";
import { isNumeric, labelText, positionOf, valueAt } from "../answer/space.js";
import { PALETTE_SIZE } from "../base/charts.js";
import { formatNumber, formatPercent, formatProved, plural, withoutNoise } from "../base/format.js";
import { MOST_CATEGORIES, categoryScale, heatScale } from "../base/heat.js";

/** @import { Point, Series } from "../base/charts.js" */
/** @import { Figure } from "../base/figure.js" */
/** @import { Layer } from "./layers.js" */
/** @import { Scene } from "./scene.js" */

const MOST_BARS = 64;
const BUCKETS = 500;
/** Smaller cells have no room for a mark. */
const MOST_MARKED_ACROSS = 100;

/**
 * @param {Scene} scene
 * @param {number} index Of a variable, or STAGE.
 */
export function dimensionOf({ solution: { states, stages } }, index) {
  const { first = 0, count = 1 } = stages ?? {};
  return states.variables[index] ?? { name: "stage", size: count, first, stride: 1 };
}

/**
 * @param {Scene} scene
 * @param {number} index
 * @param {ReturnType<typeof sampleOf>} sample The values that have a place.
 */
function axisOf(scene, index, { first, step, count }) {
  const variable = dimensionOf(scene, index);
  const name = (/** @type {number} */ place) => labelText(valueAt(variable, first + place * step));
  return { title: variable.name, size: count, name };
}

/**
 * Visits each state of the slice, at each stage if that is an axis.
 * @param {Scene} scene
 * @param {(x: number, y: number, state: number, stage: number) => void} visit
 */
function forEachPlace(scene, visit) {
  const { solution, slice } = scene;
  const isStaged = slice.x === STAGE || slice.y === STAGE;
  const [first, end] = isStaged
    ? [0, dimensionOf(scene, STAGE).size]
    : [scene.stage, scene.stage + 1];
  forEachState(solution.states, slice, (state) => {
    const x = slice.x < 0 ? 0 : positionOf(solution.states, state, slice.x);
    const y = slice.y < 0 ? 0 : positionOf(solution.states, state, slice.y);
    for (let stage = first; stage < end; stage++) {
      visit(slice.x === STAGE ? stage : x, slice.y === STAGE ? stage : y, state, stage);
    }
  });
}

/**
 * The lowest and the highest of each run of values, which draw the same line as all of them.
 * @param {Float64Array} values
 * @returns {Point[]}
 */
function envelope(values) {
  const points = [];
  const size = Math.ceil(values.length / BUCKETS);
  for (let start = 0; start < values.length; start += size) {
    let [low, high] = [-1, -1];
    for (let x = start; x < Math.min(start + size, values.length); x++) {
      if (!Number.isFinite(values[x])) continue;
      if (low < 0 || values[x] < values[low]) low = x;
      if (high < 0 || values[x] > values[high]) high = x;
    }
    if (low < 0) continue;
    for (const x of new Set([Math.min(low, high), Math.max(low, high)]))
      points.push({ x, y: values[x] });
  }
  return points;
}

/**
 * @param {Scene} scene
 * @param {Point[]} points One for each state.
 * @returns {Series[] | undefined} None where the colours would run out.
 */
function splitByAction(scene, points) {
  const { solution, stage } = scene;
  const chosen = points.map(({ x }) => actionAt(solution, x, stage));
  const actions = [...new Set(chosen)].sort((a, b) => a - b);
  if (actions.length > PALETTE_SIZE) return undefined;
  const keepsColors = actions.every((action) => action < PALETTE_SIZE - 1);
  return actions.map((action, rank) => ({
    label:
      action === NO_ACTION ? "terminal" : actionName(scene, action).replace(/^\d+$/, "action $&"),
    points: points.filter((_, i) => chosen[i] === action),
    color: keepsColors ? (action + PALETTE_SIZE) % PALETTE_SIZE : rank,
    isInLegend: true,
  }));
}

/**
 * @param {Scene} scene
 * @param {Layer} layer
 * @param {number} size
 */
function lineOf(scene, { at, others, noise }, size) {
  const values = new Float64Array(size).fill(NaN);
  /** @type {Point[]} */
  const ties = [];
  let infinite = 0;
  forEachPlace(scene, (x, _, state, stage) => {
    values[x] = at(state, stage);
    infinite += Number(Math.abs(values[x]) === Infinity);
    if (size <= BUCKETS) ties.push(...(others?.(state, stage) ?? []).map((y) => ({ x, y })));
  });
  const points = envelope(values).map(({ x, y }) => ({ x, y: withoutNoise(y, noise) }));
  return { points, ties, infinite };
}

/**
 * @param {Scene} scene
 * @param {Layer[]} layers They share the y axis of the first.
 * @param {string[]} labels
 * @returns {Figure}
 */
function linesOf(scene, layers, labels) {
  const { solution, slice } = scene;
  const variable = dimensionOf(scene, slice.x);
  const [{ name, categories, others }] = layers;
  const lines = layers.map((layer) => lineOf(scene, layer, variable.size));
  const isOrdered =
    isNumeric(variable) && (solution.states.kind !== "labels" || variable.size > MOST_BARS);
  const look = others && (isOrdered ? "steps" : "dots");
  /** @type {Series[]} */
  const series = lines.map(({ points }, i) => ({
    label: labels[i] ?? name,
    points,
    color: i,
    dash: i,
    look: look === "dots" && i > 0 ? "rings" : look,
    isInLegend: layers.length > 1,
  }));
  const [{ points, ties, infinite }] = lines;
  if (ties.length && layers.length === 1) {
    const label = solution.answer.temperature
      ? `Also drawn, ${formatPercent(LEAST_LOGIT_CHANCE)} or more`
      : solution.chances
        ? "Also drawn"
        : "Equally good";
    series.push({ label, points: ties, color: 1, look: "rings", isInLegend: true });
  }
  const hasBars = !others && layers.length === 1 && !isOrdered && variable.size <= MOST_BARS;
  const split = hasBars && solution.states.kind === "labels" && splitByAction(scene, points);
  const notes = [
    split ? "Coloured by the chosen action." : "",
    variable.size > 2 * BUCKETS
      ? "The line passes through the extremes of every run of states."
      : "",
    infinite ? `Left out: ${plural(infinite, "infinite value")}.` : "",
  ];
  return {
    x: axisOf(scene, slice.x, { first: 0, step: 1, count: variable.size }),
    y: { title: name, size: categories?.count, name: categories?.name },
    series: split || series,
    hasBars,
    caption: notes.join(" ").trim(),
  };
}

/**
 * @param {Scene} scene
 * @param {Layer} layer
 * @returns {Figure}
 */
function mapOf(scene, { name, at, others, categories, noise }) {
  const { solution, slice } = scene;
  const [across, up] = [slice.x, slice.y].map((index) =>
    sampleOf(dimensionOf(scene, index).size, scene.result.slice && slice.fixed[index]),
  );
  const [width, height] = [across.count, up.count];
  const values = new Float64Array(width * height).fill(NaN);
  const [states, stages] = [new Int32Array(values.length).fill(-1), new Int32Array(values.length)];
  forEachPlace(scene, (x, y, state, stage) => {
    const cell = Math.floor(y / up.step) * width + Math.floor(x / across.step);
    // Where several share a cell, it shows the first, as the axes do.
    if (states[cell] >= 0) return;
    values[cell] = at(state, stage);
    states[cell] = state;
    stages[cell] = stage;
  });
  /** @type {(cell: number, digits: number) => string} */
  const text = (cell, digits) =>
    isNaN(values[cell])
      ? "–"
      : (categories?.name(values[cell]) ??
        (others ? formatNumber(values[cell], digits) : formatProved(values[cell], noise, digits)));
  /** @param {number} cell */
  const describe = (cell) => {
    const [state, stage] = [states[cell], stages[cell]];
    if (state < 0) return "";
    const when = solution.stages ? `stage ${solution.stages.first + stage}, ` : "";
    const action = others ? "" : `; action ${choiceText(scene, state, stage)}`;
    const tied = others?.(state, stage).map(
      (other) => ` or ${(categories?.name ?? formatNumber)(other)}`,
    );
    return `${when}${stateText(solution.states, state)}: ${name} ${text(cell, 6)}${tied?.join("") ?? ""}${action}`;
  };
  const scale =
    categories && categories.count <= MOST_CATEGORIES
      ? categoryScale(name, categories.count, categories.name)
      : heatScale(values, name, noise, categories?.name);
  const isMarked = (/** @type {number} */ cell) =>
    Boolean(others?.(states[cell], stages[cell]).length);
  const hasMarks =
    Math.max(width, height) <= MOST_MARKED_ACROSS &&
    states.some((state, cell) => state >= 0 && isMarked(cell));
  const mark = solution.chances ? "that draws its action" : "with equally good actions";
  return {
    x: axisOf(scene, slice.x, across),
    y: axisOf(scene, slice.y, up),
    series: [],
    map: { width, height, values, scale, text: (cell) => text(cell, 3), isMarked, describe },
    caption: [
      "Point at a cell to read it.",
      ...(across.step * up.step > 1 ? [`One in ${across.step * up.step} is drawn.`] : []),
      ...(hasMarks ? [`A corner marks one ${mark}.`] : []),
      ...(values.some(Number.isNaN)
        ? [
            `A blank has no state${others ? ", or no action" : solution.stages ? ", or no figure at that stage" : ""}.`,
          ]
        : []),
    ].join(" "),
  };
}

/**
 * @param {Scene} scene
 * @param {Layer[]} layers A heat map has room for only the last.
 * @param {string[]} labels For the legend of several.
 */
export function figureOf(scene, layers, labels = []) {
  return scene.slice.y === NO_AXIS
    ? linesOf(scene, layers, labels)
    : mapOf(scene, layers[layers.length - 1]);
}
