// The request's editor: a plain textarea over a copy of its text that carries the colours, the
// line numbers and the mark of an error.

import { Refusal, messageOf } from "./api.js";
import { byId, html } from "./dom.js";
import { formatBytes } from "./format.js";
import { locate } from "./json-text.js";
import { editableText, sizeOf } from "./source.js";

/** @import { Problem } from "./types.js" */
/** @import { Source } from "./source.js" */
/** @import { Span } from "./json-text.js" */

const STRINGS = /("[^"\\]*(?:\\.[^"\\]*)*")/;
const MOST_COLOURED_CHARACTERS = 2000;
const frame = byId("editor");
const backdrop = byId("editor-lines");
const textarea = byId("editor-text", HTMLTextAreaElement);
const note = byId("file-note");
const message = byId("problem");

/** @type {string[]} */
let drawnLines = [];
/** @type {string | undefined} */
let shownName;

/** @param {string} line */
function drawLine(line) {
  if (line.length > MOST_COLOURED_CHARACTERS) return html("div", {}, line);
  const parts = line.split(STRINGS).map((part, i, all) => {
    if (i % 2 === 0) return part;
    return html("span", { class: /^\s*:/.test(all[i + 1]) ? "key" : "string" }, part);
  });
  return html("div", {}, ...parts);
}

/** Redraws only the lines that have changed. */
function drawBackdrop() {
  const lines = textarea.value.split("\n");
  const shared = Math.min(lines.length, drawnLines.length);
  let [head, tail] = [0, 0];
  while (head < shared && lines[head] === drawnLines[head]) head++;
  while (head + tail < shared && lines.at(-1 - tail) === drawnLines.at(-1 - tail)) tail++;
  const changed = document.createRange();
  changed.setStart(backdrop, head);
  changed.setEnd(backdrop, drawnLines.length - tail);
  changed.deleteContents();
  const fresh = new DocumentFragment();
  for (const line of lines.slice(head, lines.length - tail)) fresh.append(drawLine(line));
  changed.insertNode(fresh);
  drawnLines = lines;
}

/** @param {Source} source */
export function showRequest(source) {
  const text = editableText(source);
  frame.hidden = text === undefined;
  note.hidden = text !== undefined;
  note.replaceChildren(
    html("strong", {}, source.name),
    `${formatBytes(sizeOf(source))}. It is binary, or too large to edit here. The options above still apply.`,
  );
  if (textarea.value !== (text ?? "")) textarea.value = text ?? "";
  if (shownName !== source.name) frame.scrollTop = 0;
  shownName = source.name;
  drawBackdrop();
}

/**
 * @param {Problem} problem
 * @returns {(Span & { line: number }) | undefined} The line from 0, and a span within it.
 */
function placeOf({ pointer, line, column }) {
  if (line) {
    const index = Math.min(line, drawnLines.length) - 1;
    const { length } = drawnLines[index];
    const start = Math.max(0, Math.min((column ?? 1) - 1, length - 1));
    return { line: index, start, end: column ? start + 1 : length };
  }
  const member = locate(textarea.value, pointer ?? "");
  if (!member) return undefined;
  const before = textarea.value.slice(0, member.keyStart).split("\n");
  const start = before[before.length - 1].length;
  return { line: before.length - 1, start, end: start + member.end - member.keyStart };
}

/** @param {Span & { line: number }} place */
function mark({ line, start, end }) {
  const text = drawnLines[line];
  const marked = html("mark", {}, text.slice(start, end));
  const row = html("div", { class: "faulty" }, text.slice(0, start), marked, text.slice(end));
  backdrop.children[line].replaceWith(row);
  const reveal = () => (frame.scrollTop = marked.offsetTop - frame.clientHeight / 2);
  if (document.activeElement !== textarea) reveal();

  const link = html("button", { class: "link" }, `Line ${line + 1}`);
  link.addEventListener("click", () => {
    const offset = drawnLines.slice(0, line).reduce((sum, { length }) => sum + length + 1, 0);
    textarea.focus();
    textarea.setSelectionRange(offset + start, offset + end);
    reveal();
  });
  message.prepend(link, " ");
}

/** @param {unknown} error Or undefined, to show none. */
export function showProblem(error) {
  const marked = backdrop.querySelector(".faulty");
  marked?.replaceWith(drawLine(marked.textContent));
  message.hidden = error === undefined;
  message.textContent = error === undefined ? "" : messageOf(error);
  const place = error instanceof Refusal && !frame.hidden ? placeOf(error.problem) : undefined;
  textarea.ariaInvalid = String(place !== undefined);
  if (place) mark(place);
}

/** @param {(text: string) => void} edit */
export function onEdit(edit) {
  textarea.addEventListener("input", () => edit(textarea.value));
}
