// A request as the user has it. Options are written into JSON text, so that the editor shows just
// what is solved; those of any other body go in the query string.

import { locate, readMember, splice, writeMember } from "./json-text.js";

/** @import { Options } from "./types.js" */

/**
 * @typedef {object} Source
 * @property {string} name Of its file.
 * @property {string} type Its content type.
 * @property {string | Blob} body
 * @property {Options} query
 */

/** Larger files are sent without being read. This holds a map of two million cells. */
const MOST_READ_BYTES = 3e6;
const MOST_EDITED_CHARACTERS = 2e5;
const GAMMA_NAMES = ["gamma", "discount", "beta"];
const PRISM = "text/x-prism";
const JANI = "application/x-jani";

/** @param {string} text */
function typeOfText(text) {
  if (!/^\s*([{[]|$)/.test(text)) return /\bendmodule\b/.test(text) ? PRISM : "text/csv";
  return text.includes('"jani-version"') && !text.includes('"jani"') ? JANI : "application/json";
}

/** @param {Source} source */
export function isCheckerModel({ name, type, body }) {
  if (typeof body === "string") return type === PRISM || type === JANI;
  return /\.(prism|nm|pm|jani|drn|umb)(\.gz)?$/i.test(name);
}

/**
 * @param {string} name
 * @param {string} text
 * @returns {Source}
 */
export function sourceOfText(name, text) {
  return { name, type: typeOfText(text), body: text, query: {} };
}

/**
 * @param {File} file
 * @returns {Promise<Source>}
 */
export async function sourceOfFile(file) {
  if (file.size <= MOST_READ_BYTES && /\.(json|csv|tsv|txt|prism|nm|pm|jani)$/i.test(file.name)) {
    const text = await file.text();
    // Text in another encoding than UTF-8 goes as it is, for the server to read or refuse.
    if (!text.includes("\ufffd")) return sourceOfText(file.name, text.replaceAll("\r\n", "\n"));
  }
  // The server tells the formats apart by their bytes.
  return { name: file.name, type: "application/octet-stream", body: file, query: {} };
}

/** @param {Source} source */
export function editableText({ body }) {
  return typeof body === "string" && body.length <= MOST_EDITED_CHARACTERS ? body : undefined;
}

/** @param {Source} source */
export function jsonText({ type, body }) {
  return type === "application/json" && typeof body === "string" ? body : undefined;
}

/** @param {Source} source */
export function sizeOf({ body }) {
  return typeof body === "string" ? body.length : body.size;
}

/**
 * @param {Source} source
 * @param {string} text
 * @returns {Source}
 */
export function withText(source, text) {
  const edited = sourceOfText(source.name, text);
  return edited.type === source.type ? { ...edited, query: source.query } : edited;
}

/**
 * The name under which `text` has, or would have, an option.
 * @param {string} text
 * @param {string} key
 */
function spelling(text, key) {
  return (key === "gamma" && GAMMA_NAMES.find((name) => locate(text, `/${name}`))) || key;
}

/**
 * @param {Source} source
 * @param {string} key
 */
export function readOption(source, key) {
  const text = jsonText(source);
  return text === undefined ? source.query[key] : readMember(text, spelling(text, key));
}

/**
 * @param {Source} source
 * @param {Options} options
 * @returns {Source}
 */
export function withOptions(source, options) {
  let body = jsonText(source);
  if (body === undefined) return { ...source, query: { ...source.query, ...options } };
  for (const [key, value] of Object.entries(options)) {
    body = writeMember(body, spelling(body, key), value);
  }
  return { ...source, body };
}

/**
 * The rows of a grid that the server has accepted, read as it reads them.
 * @param {Source} source
 */
export function readMap(source) {
  const grid = /** @type {{ map: string[] } | undefined} */ (readOption(source, "grid"));
  return grid?.map.map((row) => row.trim().toUpperCase());
}

/**
 * @param {Source} source
 * @param {number} row
 * @param {string} cells
 */
export function withMapRow(source, row, cells) {
  const text = jsonText(source) ?? "";
  const place = locate(text, `/grid/map/${row}`);
  if (place?.key !== String(row)) return source;
  return { ...source, body: splice(text, place, JSON.stringify(cells)) };
}
