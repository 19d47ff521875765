// The states, or the actions, of a model. Every kind of label is seen as the values of variables:
// a tuple has one for each of its places, and plain labels are the values of a single one.

import { formatNumber } from "../base/format.js";

/** @import { Label, Schemas } from "../base/types.js" */

/**
 * @typedef {object} Variable
 * @property {string} name
 * @property {number} size
 * @property {number} first Without `values`, they count up from this.
 * @property {Label[]} [values]
 * @property {number} stride In the list of all combinations, where the first variable is slowest.
 */

/**
 * @typedef {object} Space
 * @property {number} count
 * @property {Variable[]} variables
 * @property {"variables" | "tuples" | "labels"} kind
 * @property {Uint32Array} [positions] Of each member's values, unless it is every combination.
 */

/**
 * @param {{ name: string, values: Label[] }[]} lists
 * @returns {Variable[]}
 */
function toVariables(lists) {
  let stride = lists.reduce((product, { values }) => product * values.length, 1);
  return lists.map(({ name, values }) => {
    const first = Number.isInteger(values[0]) ? Number(values[0]) : 0;
    const isRange = values.every((value, i) => value === first + i);
    stride /= values.length;
    return { name, size: values.length, first, values: isRange ? undefined : values, stride };
  });
}

/** @param {Label} value */
function keyOf(value) {
  return typeof value === "object" ? JSON.stringify(value) : value;
}

/**
 * @param {Variable} variable
 * @returns {(value: Label) => number} Its position, or -1.
 */
function positionFinder({ values, first, size }) {
  if (!values) {
    return (value) =>
      Number(value) >= first && Number(value) < first + size ? Number(value) - first : -1;
  }
  const positions = new Map(values.map((value, i) => [keyOf(value), i]));
  return (value) => positions.get(keyOf(value)) ?? -1;
}

/**
 * @param {Space["kind"]} kind
 * @param {Variable[]} variables
 * @param {Label[]} labels
 * @returns {Space}
 */
function listedSpace(kind, variables, labels) {
  const width = variables.length;
  const positions = new Uint32Array(labels.length * width);
  variables.map(positionFinder).forEach((find, i) => {
    labels.forEach((label, member) => {
      positions[member * width + i] = find(width > 1 ? /** @type {Label[]} */ (label)[i] : label);
    });
  });
  return { kind, count: labels.length, variables, positions };
}

/**
 * A table's cell may write a tuple as `(3, 'wet')`, and the answer gives it back so.
 * @param {Label} label
 * @returns {unknown[] | undefined}
 */
function asTuple(label) {
  if (Array.isArray(label)) return label;
  if (typeof label !== "string" || !/^\([^()]*\)$|^\[[^[\]]*\]$/.test(label)) return undefined;
  return splitTuple(label).map((item) => (item && !isNaN(Number(item)) ? Number(item) : item));
}

/** @param {string} text Such as `(3, 'wet')`, `[3, "wet"]` or `3, wet`. */
export function splitTuple(text) {
  const items = text.replace(/^[([](.*)[)\]]$/s, "$1").split(",");
  return items.map((item) => item.trim().replace(/^(["'])(.*)\1$/s, "$2"));
}

/**
 * @param {string} noun
 * @param {Label[]} labels
 * @returns {Space | undefined} Unless they are tuples of one length.
 */
function spaceOfTuples(noun, labels) {
  const width = asTuple(labels[0])?.length ?? 0;
  const tuples = width > 1 ? labels.map(asTuple) : [undefined];
  if (!tuples.every((tuple) => tuple?.length === width)) return undefined;
  const lists = /** @type {Label[][]} */ (tuples);
  const places = Array.from({ length: width }, (_, i) => {
    const values = [...new Map(lists.map((list) => [keyOf(list[i]), list[i]])).values()];
    if (values.every((value) => typeof value === "number")) values.sort((a, b) => a - b);
    return { name: `${noun}[${i}]`, values };
  });
  return listedSpace("tuples", toVariables(places), lists);
}

/**
 * @param {string} noun
 * @param {number} count
 * @param {Label[]} [labels] Absent where they are every combination, or else 0, 1, 2, ...
 * @param {Schemas["Variables"]} [declared]
 * @returns {Space}
 */
export function spaceOf(noun, count, labels, declared) {
  if (declared?.length) {
    const variables = toVariables(declared);
    const isProduct = !labels && variables[0].size * variables[0].stride === count;
    if (isProduct) return { kind: "variables", count, variables };
    return listedSpace(
      "variables",
      variables,
      labels ?? Array.from({ length: count }, (_, i) => i),
    );
  }
  const variables = labels
    ? toVariables([{ name: noun, values: labels }])
    : [{ name: noun, size: count, first: 0, stride: 1 }];
  return (labels && spaceOfTuples(noun, labels)) ?? { kind: "labels", count, variables };
}

/**
 * @param {Space} space
 * @param {number} member
 * @param {number} index Of the variable.
 */
export function positionOf({ variables, positions }, member, index) {
  if (positions) return positions[member * variables.length + index];
  return Math.floor(member / variables[index].stride) % variables[index].size;
}

/**
 * @param {Variable} variable
 * @param {number} position
 */
export function valueAt({ values, first }, position) {
  return values ? values[position] : first + position;
}

/** @param {Variable} variable */
export function isNumeric({ values }) {
  return !values || values.every((value) => typeof value === "number");
}

/**
 * @param {unknown} label
 * @returns {string}
 */
export function labelText(label) {
  if (Array.isArray(label)) return `(${label.map(labelText).join(", ")})`;
  const isFraction = typeof label === "number" && !Number.isInteger(label);
  return isFraction ? formatNumber(label) : String(label);
}

/**
 * @param {Space} space
 * @param {number} member
 */
function valuesOf(space, member) {
  return space.variables.map((variable, i) => valueAt(variable, positionOf(space, member, i)));
}

/**
 * As the API takes it.
 * @param {Space} space
 * @param {number} member
 * @returns {Label}
 */
export function labelOf(space, member) {
  const values = valuesOf(space, member);
  return values.length === 1 ? values[0] : values;
}

/**
 * @param {Space} space
 * @param {number} member
 */
export function nameOf(space, member) {
  return labelText(labelOf(space, member));
}

/**
 * @param {Space} space
 * @returns {(label: Label) => number} The member with a label of the same answer, or -1.
 */
export function memberFinder(space) {
  const { variables, positions, count } = space;
  const finders = variables.map(positionFinder);
  if (variables.length === 1 && !positions) return finders[0];
  /** @param {Label} label */
  const placesOf = (label) => {
    const values = /** @type {Label[]} */ (finders.length > 1 ? (asTuple(label) ?? []) : [label]);
    return finders.map((find, i) => find(values[i]));
  };
  if (!positions) {
    return (label) =>
      placesOf(label).reduce((sum, place, i) => sum + place * variables[i].stride, 0);
  }
  const members = new Map();
  for (let member = 0, width = variables.length; member < count; member++) {
    members.set(positions.subarray(member * width, (member + 1) * width).join(), member);
  }
  return (label) => members.get(placesOf(label).join()) ?? -1;
}

/**
 * One state as the option `start` takes it: by its variables where it has any, since that is how
 * formulas write it.
 * @param {Space} states
 * @param {number} state
 */
export function startOption(states, state) {
  if (states.kind !== "variables") return labelOf(states, state);
  const entries = states.variables.map((variable, i) => [
    variable.name,
    valueAt(variable, positionOf(states, state, i)),
  ]);
  return Object.fromEntries(entries);
}
