// Reading and setting a request's options. One is written into the text where the editor shows
// that text and it has a place for the option, and otherwise into the query, which wins.

import { formulaDialect } from "./formula-text.js";
import { jsonDialect, parseOrUndefined } from "./json-text.js";
import { editableText, withContent } from "./request.js";

/** @import { Options } from "../base/types.js" */
/** @import { Span } from "./json-text.js" */
/** @import { Part, Request, Written } from "./request.js" */

/**
 * How one kind of text holds options.
 * @typedef {object} Dialect
 * @property {(text: string, key: string) => boolean} holds Whether it has a place for this one.
 * @property {(text: string, key: string) => Span | undefined} find The place of its value.
 * @property {(text: string, key: string, value?: string) => string} write No value removes it.
 * @property {(key: string, value: unknown) => string} print
 */

/** @type {Partial<Record<Part["kind"], Dialect>>} */
const DIALECTS = { json: jsonDialect, formulas: formulaDialect };

/**
 * The part that may hold options. Among several, a JSON file may be the value of one key instead.
 * @param {Request} request
 */
export function mainText({ parts }) {
  const part = parts.length === 1 ? parts[0] : parts.find(({ kind }) => kind === "formulas");
  const dialect = part && DIALECTS[part.kind];
  if (!dialect || typeof part.content !== "string") return undefined;
  return { part, dialect, text: part.content };
}

/**
 * @param {Request} request
 * @param {string} key
 */
function writableText(request, key) {
  const main = mainText(request);
  return main && editableText(main.part) && main.dialect.holds(main.text, key) ? main : undefined;
}

/**
 * @param {Request} request
 * @param {string} key
 */
export function canWriteInText(request, key) {
  return writableText(request, key) !== undefined;
}

/**
 * Whether its files may hold options that the page cannot read, as an npz file may.
 * @param {Request} request
 */
export function mayHideOptions({ parts }) {
  return parts.some(({ name, kind, content }) =>
    typeof content === "string"
      ? kind === "json" && parts.length > 1
      : !/\.[ct]sv(\.[gx]z)?$/i.test(name),
  );
}

/**
 * @param {Request} request
 * @param {string} key
 * @returns {Written}
 */
export function written(request, key) {
  const main = mainText(request);
  const place = main?.dialect.find(main.text, key);
  return { text: place && main?.text.slice(place.start, place.end), query: request.query[key] };
}

/**
 * @param {Request} request
 * @param {string} key
 * @param {Written} option
 * @returns {Request}
 */
export function withWritten(request, key, option) {
  const main = writableText(request, key);
  const query = { ...request.query };
  for (const name in query) if (name.startsWith(`${key}.`)) delete query[name];
  if (option.query === undefined) delete query[key];
  else query[key] = option.query;
  if (!main) return { ...request, query };
  const text = main.dialect.write(main.text, key, option.text);
  return { ...withContent(request, main.part, text), query };
}

/**
 * @param {Request} request
 * @param {string} key
 * @returns {unknown} Null if the query removes it; undefined if it is absent or an expression.
 */
export function readOption(request, key) {
  const { text, query } = written(request, key);
  if (query === undefined) return text === undefined ? undefined : parseOrUndefined(text);
  const value = parseOrUndefined(query || "null");
  // A label may be a whole number that is too long for a double.
  return value === undefined || /^-?\d{16,}$/.test(query) ? query : value;
}

/**
 * @param {string} key
 * @param {unknown} value
 */
export function toQueryText(key, value) {
  if (key === "include" && Array.isArray(value) && value.length) return value.join();
  if (typeof value !== "string") return JSON.stringify(value);
  // Such a name would be read as a list, or as JSON.
  const isMisread = key === "start" && /,|^[[{]|^null$/.test(value);
  return isMisread ? JSON.stringify({ [value]: 1 }) : value;
}

/**
 * @param {Request} request
 * @param {string} key
 * @param {unknown} value
 * @returns {Written}
 */
function toWritten(request, key, value) {
  const main = writableText(request, key);
  if (value !== null) {
    return main ? { text: main.dialect.print(key, value) } : { query: toQueryText(key, value) };
  }
  const isInBody = mayHideOptions(request) || written(request, key).text !== undefined;
  return !main && isInBody ? { query: "null" } : {};
}

/**
 * @param {Request} request
 * @param {Options} options
 */
export function withOptions(request, options) {
  for (const [key, value] of Object.entries(options)) {
    request = withWritten(request, key, toWritten(request, key, value));
  }
  return request;
}

/**
 * Sets an option to what was typed, which in formulas may be an expression.
 * @param {Request} request
 * @param {string} key
 * @param {string} text
 */
export function withTypedOption(request, key, text) {
  return withWritten(request, key, canWriteInText(request, key) ? { text } : { query: text });
}

/**
 * An option that is a list, however it was written.
 * @param {Request} request
 * @param {string} key
 * @returns {unknown[]}
 */
export function readList(request, key) {
  const value = readOption(request, key) ?? [];
  const isCommaList = typeof value === "string" && key in request.query;
  return isCommaList ? value.split(/,(?![^(]*\))/).map((item) => item.trim()) : [value].flat();
}
