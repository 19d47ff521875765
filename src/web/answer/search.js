// Finding states from what a person types.

import { labelText, nameOf, positionOf, splitTuple, valueAt } from "./space.js";

/** @import { Space } from "./space.js" */

/** @type {Record<string, (difference: number) => boolean>} */
const COMPARISONS = {
  "=": (difference) => difference === 0,
  "==": (difference) => difference === 0,
  "!=": (difference) => difference !== 0,
  "<": (difference) => difference < 0,
  "<=": (difference) => difference <= 0,
  ">": (difference) => difference > 0,
  ">=": (difference) => difference >= 0,
};

/**
 * A value equals the text that shows it, which may be rounded.
 * @param {unknown} value
 * @param {string} text
 * @returns {number} NaN if they differ and have no order.
 */
function difference(value, text) {
  if (labelText(value) === text) return 0;
  return typeof value === "number" && text !== "" ? value - Number(text) : NaN;
}

/**
 * @param {Space} space
 * @param {number} index Of the variable.
 * @param {string} sign
 * @param {string} text
 * @returns {(member: number) => boolean}
 */
function condition(space, index, sign, text) {
  const [variable, holds] = [space.variables[index], COMPARISONS[sign]];
  const allowed = new Uint8Array(variable.size);
  for (let position = 0; position < variable.size; position++) {
    allowed[position] = Number(holds(difference(valueAt(variable, position), text)));
  }
  return (member) => allowed[positionOf(space, member, index)] === 1;
}

/**
 * @param {Space} space
 * @param {string} text Such as `stock >= 3, sky = wet`.
 * @returns {{ index: number, sign: string, value: string }[] | undefined}
 */
function clausesOf({ variables }, text) {
  const clauses = text.split(/,|\band\b/).map((clause) => {
    const [, name, sign, value = ""] = /^([^<>=!]+)([<>=!]=|[<>=])(.+)$/.exec(clause) ?? [];
    const index = variables.findIndex((variable) => variable.name === name?.trim());
    return { index, sign, value: splitTuple(value)[0] };
  });
  return clauses.every(({ index }) => index >= 0) ? clauses : undefined;
}

/**
 * @param {number} count
 * @param {((member: number) => boolean)[]} tests
 */
function membersWhere(count, tests) {
  let members = new Uint32Array(count).map((_, member) => member);
  for (const test of tests) members = members.filter(test);
  return members;
}

/**
 * The members that meet conditions on their variables, or else have the text in their names.
 * @param {Space} space
 * @param {string} text
 */
export function filterMembers(space, text) {
  const part = text.toLowerCase();
  const tests = clausesOf(space, text)?.map(({ index, sign, value }) =>
    condition(space, index, sign, value),
  ) ?? [(member) => nameOf(space, member).toLowerCase().includes(part)];
  return membersWhere(space.count, tests);
}

/**
 * @param {Space} space
 * @param {number[]} positions One for each variable.
 * @param {string} text A filter. Each of its equations replaces a position.
 */
export function withPinnedValues(space, positions, text) {
  const pinned = [...positions];
  for (const { index, sign, value } of clausesOf(space, text) ?? []) {
    const variable = space.variables[index];
    for (let position = 0; sign.startsWith("=") && position < variable.size; position++) {
      if (difference(valueAt(variable, position), value) === 0) pinned[index] = position;
    }
  }
  return pinned;
}

/**
 * @param {Space} space
 * @param {string} text A name, a tuple, or each variable with its value.
 * @returns {number} -1 unless it names just one member.
 */
export function findMember(space, text) {
  const values = space.variables.length > 1 ? splitTuple(text) : [text];
  const clauses =
    clausesOf(space, text) ?? values.map((value, index) => ({ index, sign: "=", value }));
  if (clauses.length !== space.variables.length) return -1;
  const tests = clauses.map(({ index, sign, value }) => condition(space, index, sign, value));
  const found = membersWhere(space.count, tests);
  return found.length === 1 ? found[0] : -1;
}

/**
 * Names may hold commas themselves, so the longest run of items that is a name is taken first.
 * @param {Space} space
 * @param {string} text
 * @returns {number[] | string} The members, or the item that names none.
 */
export function findMembers(space, text) {
  const items = text ? text.split(",") : [];
  const members = [];
  for (let first = 0, end = items.length; first < items.length;) {
    const member = findMember(space, items.slice(first, end).join(",").trim());
    if (member >= 0) [first, end] = [end, items.length];
    else if (--end === first) return items[first].trim();
    if (member >= 0) members.push(member);
  }
  return members;
}
