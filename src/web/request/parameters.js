// The parameters that a model's text declares.

import { statementsOf } from "./formula-text.js";
import { jsonDialect, parseOrUndefined } from "./json-text.js";
import { readOption } from "./options.js";

/** @import { Part, Request } from "./request.js" */
/** @typedef {{ name: string, text: string }} Parameter Its text is empty where it has no value. */

const PREFIX = "parameters.";
const CONSTANT = /^[ \t]*const\s+(?:(?:int|double|bool)\s+)?(\w+)\s*(?:=([^;]*))?;/gm;

/**
 * @param {string} json
 * @param {string} key
 */
function memberOf(json, key) {
  const place = jsonDialect.find(json, key);
  return place && parseOrUndefined(json.slice(place.start, place.end));
}

/** @param {string} text */
function ofFormulas(text) {
  return statementsOf(text)
    .filter(({ key }) => key.startsWith(PREFIX))
    .map(({ key, value }) => ({
      name: key.slice(PREFIX.length),
      text: text.slice(value.start, value.end),
    }));
}

/**
 * @param {Part} part
 * @returns {Parameter[]}
 */
function declared({ kind, content }) {
  if (typeof content !== "string") return [];
  if (kind === "formulas") return ofFormulas(content);
  if (kind === "json") return ofFormulas([memberOf(content, "formulas") ?? []].flat().join("\n"));
  if (kind === "jani") {
    const constants = [memberOf(content, "constants") ?? []].flat().map(Object);
    return constants
      .filter(({ value }) => typeof value !== "object")
      .map(({ name, value }) => ({ name: String(name), text: String(value ?? "") }));
  }
  return [...content.matchAll(CONSTANT)].map(([, name, text = ""]) => ({
    name,
    text: text.trim(),
  }));
}

/**
 * With the values that are in effect.
 * @param {Request} request
 * @returns {Parameter[]}
 */
export function parametersOf(request) {
  const given = new Map(Object.entries(readOption(request, "parameters") ?? {}));
  return request.parts.flatMap(declared).map(({ name, text }) => ({
    name,
    text: request.query[PREFIX + name] ?? JSON.stringify(given.get(name)) ?? text,
  }));
}

/** @param {Parameter} parameter */
export function isNumber({ text }) {
  return text !== "" && Number.isFinite(Number(text));
}

/**
 * A range around a value, for a slider or a chart. A whole number moves in whole steps, since it
 * may be a size, and a fraction stays below 1, since it may be a chance.
 * @param {string} text
 */
export function rangeAround(text) {
  const value = Number(text);
  const size = Math.abs(value) || 5;
  const isWhole = /^-?\d+$/.test(text);
  const step = isWhole ? 1 : 10 ** Math.floor(Math.log10(size) - 1);
  const far = isWhole || size >= 1 ? 2 * size : Math.min(1, Number((4 * size).toPrecision(1)));
  if (value < 0) return { min: -far, max: 0, step };
  return { min: isWhole && value > 1 ? 1 : 0, max: far, step };
}
