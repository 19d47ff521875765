// Why a request has no answer: the message, its place in the text, and a button for each option
// that it asks for.

import { byId, html } from "../base/dom.js";
import { locate } from "../request/json-text.js";
import { mainText, withOptions } from "../request/options.js";
import { editableText } from "../request/request.js";
import { change, current } from "../request/work.js";
import { Refusal, messageOf } from "../server/api.js";
import { clearMark, mark, showPart } from "./editor.js";
import { markQuery, promptFor } from "./query.js";

/** @import { Problem } from "../base/types.js" */
/** @import { Span } from "../request/json-text.js" */
/** @import { Request } from "../request/request.js" */

const ASKED_OPTION = /"(terminal|columns|actions|states|possible_actions|goal|start)"(?!:)/g;
const OFFERED_SETTING = /\b((?:columns|weights)\.\w+)=([^\s,;]+)/g;
const UNWEIGHTED = /the column "([^"\s=]+)".* give "weights"/;
const LAYOUT = /"((?:state|action)-\w+-\w+)"/g;
const message = byId("problem");

/**
 * The word at a line and column, or the whole line.
 * @param {string} text
 * @param {number} line From 1, as is the column.
 * @param {number | undefined} column
 * @returns {Span}
 */
function spanAt(text, line, column) {
  const lines = text.split("\n").slice(0, line);
  const last = lines.pop() ?? "";
  const offset = lines.reduce((sum, { length }) => sum + length + 1, 0);
  const before = [...last].slice(0, (column ?? 1) - 1).join("").length;
  const start = Math.max(0, Math.min(before, last.length - 1));
  const length = column ? (/^[\p{L}\w]+'?/u.exec(last.slice(start))?.[0].length ?? 1) : last.length;
  return { start: offset + start, end: offset + start + length };
}

/**
 * @param {Request} request
 * @param {Problem} problem
 * @returns {{ part: number, span: Span } | undefined}
 */
function placeOf(request, { pointer = "", line, column, detail }) {
  const { parts } = request;
  const key = pointer.split("/")[1];
  const named = parts.findIndex(
    ({ name, kind }) => detail.startsWith(`in "${name}"`) || kind === key,
  );
  const main = mainText(request);
  const part = named >= 0 ? named : main ? parts.indexOf(main.part) : parts.length - 1;
  const text = named >= 0 || main || parts.length === 1 ? editableText(parts[part]) : undefined;
  if (text === undefined) return undefined;
  const isJson = parts[part].kind === "json";
  // With a pointer too, the line is one of a text within the JSON.
  if (line && !(isJson && pointer)) return { part, span: spanAt(text, line, column) };
  const member = isJson ? locate(text, pointer) : undefined;
  const span = member
    ? { start: member.keyStart, end: member.end }
    : key && main?.dialect.find(text, key);
  return span ? { part, span } : undefined;
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {string} [look]
 */
function button(text, act, look) {
  const element = html("button", { class: look }, text);
  element.addEventListener("click", act);
  return element;
}

/** @param {Problem} problem */
function remedies({ detail, pointer }) {
  const unweighted = UNWEIGHTED.exec(detail)?.[1];
  const settings = [
    ...(pointer === "/algorithm" ? [["algorithm", "auto"]] : []),
    ...(unweighted ? [[`weights.${unweighted}`, "1"]] : []),
    ...Array.from(detail.matchAll(OFFERED_SETTING), ([, key, value]) => [key, value]),
    ...Array.from(detail.matchAll(LAYOUT), ([, value]) => ["layout", value]),
  ];
  const asked = new Set(Array.from(detail.matchAll(ASKED_OPTION), ([, key]) => key));
  return [
    ...settings.map(([key, value]) =>
      button(`Set ${key}=${value}`, () => change(withOptions(current(), { [key]: value }))),
    ),
    ...Array.from(asked, (key) => button(`Set ${key}…`, () => promptFor(key))),
  ];
}

/** @param {unknown} [error] Without one, it shows none. */
export function showProblem(error) {
  clearMark();
  message.hidden = error === undefined;
  message.textContent = error === undefined ? "" : messageOf(error);
  if (!(error instanceof Refusal)) return;
  const request = current();
  const key = error.problem.pointer?.split("/")[1];
  const isInQuery = Object.keys(request.query).some((name) => name.split(".")[0] === key);
  const place = isInQuery ? markQuery() : placeOf(request, error.problem);
  if (place) {
    showPart(place.part);
    const { line, select } = mark(place.span);
    message.textContent = message.textContent.replace(/^line \d+(, column \d+)?: /, "");
    message.prepend(button(`Line ${line}`, select, "link"), " ");
  }
  const offered = remedies(error.problem);
  if (offered.length) message.append(html("span", { class: "remedies" }, ...offered));
}
