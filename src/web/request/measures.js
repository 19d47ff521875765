// The weights of a request's measures, and the limits on them. Both are read flat, as a query
// writes them: `cost` to a weight, and `cost.at_most` to a level.

import { parseOrUndefined } from "./json-text.js";
import { canWriteInText, readOption, withOptions, withWritten, written } from "./options.js";

/** @import { Request } from "./request.js" */
/** @typedef {"weights" | "constraints"} Key */

/**
 * @param {unknown} value In any of the forms that the API takes.
 * @returns {[string, unknown][]}
 */
function flatten(value, prefix = "") {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item));
  if (typeof value !== "object" || value === null) return prefix ? [[prefix, value]] : [];
  if ("measure" in value && typeof value.measure === "string") {
    const { measure, ...sides } = value;
    return flatten(sides, measure);
  }
  return Object.entries(value).flatMap(([key, inner]) =>
    flatten(inner, prefix ? `${prefix}.${key}` : key),
  );
}

/**
 * @param {Request} request
 * @param {Key} key
 */
function inText(request, key) {
  return flatten(parseOrUndefined(written(request, key).text ?? ""));
}

/**
 * The query's entries are laid over those of the text, as the server does.
 * @param {Request} request
 * @param {Key} key
 * @returns {Map<string, number>}
 */
export function entriesOf(request, key) {
  const whole = readOption(request, key);
  const single = Object.entries(request.query)
    .filter(([name]) => name.startsWith(`${key}.`))
    .map(([name, text]) => /** @type {const} */ ([name.slice(key.length + 1), text || "null"]));
  const all = new Map([
    ...(whole === null ? [] : inText(request, key)),
    ...flatten(whole),
    ...single,
  ]);
  const given = [...all].filter(([, value]) => value !== null && value !== "null");
  return new Map(given.map(([name, value]) => [name, Number(value)]));
}

/**
 * Those that are in effect.
 * @param {Request} request
 * @param {import("../answer/solution.js").Model} model
 */
export function weightsOf(request, { summary }) {
  const weights = entriesOf(request, "weights");
  return weights.size ? weights : new Map(Object.entries(summary.own_weights ?? {}));
}

/** @param {string} limit Such as `cost.at_most`. */
export function splitLimit(limit) {
  const dot = limit.lastIndexOf(".");
  return { measure: limit.slice(0, dot), side: limit.slice(dot + 1) };
}

/** @param {Map<string, number>} limits */
function toConstraints(limits) {
  const items = new Map();
  for (const [limit, level] of limits) {
    const { measure, side } = splitLimit(limit);
    items.set(measure, { measure, ...items.get(measure), [side]: level });
  }
  return [...items.values()];
}

/**
 * @param {Request} request
 * @param {Key} key
 * @param {Map<string, number>} entries
 * @returns {Request}
 */
export function withEntries(request, key, entries) {
  if (entries.size === 0) return withOptions(request, { [key]: null });
  if (canWriteInText(request, key)) {
    const value = key === "weights" ? Object.fromEntries(entries) : toConstraints(entries);
    return withOptions(request, { [key]: value });
  }
  const all = new Map([
    ...inText(request, key).map(([name]) => /** @type {const} */ ([name, null])),
    ...entries,
  ]);
  const lines = Array.from(all, ([name, value]) => [`${key}.${name}`, String(value)]);
  const cleared = withWritten(request, key, {});
  return { ...cleared, query: { ...cleared.query, ...Object.fromEntries(lines) } };
}
