// The request's editor: a plain textarea over a copy of its text that carries the colours, the
// line numbers and the mark of a fault. Several files have a tab each.

import { byId, html } from "../base/dom.js";
import { formatBytes } from "../base/format.js";
import { editableText, sharedEnds, sizeOfPart, withTyping } from "../request/request.js";
import { change, current } from "../request/work.js";
import { highlight } from "./highlight.js";

/** @import { Span } from "../request/json-text.js" */
/** @import { Kind, Request } from "../request/request.js" */

const frame = byId("editor");
const backdrop = byId("editor-lines");
const textarea = byId("editor-text", HTMLTextAreaElement);
const tabs = byId("file-tabs");
const note = byId("file-note");

/** @type {{ id?: number, part: number, kind: Kind, lines: string[] }} */
const shown = { part: 0, kind: "other", lines: [] };

/** @param {string} line */
function drawLine(line) {
  return html("div", {}, ...highlight(line, shown.kind));
}

/**
 * Redraws only the lines that have changed.
 * @param {Kind} kind
 */
function drawBackdrop(kind) {
  const lines = textarea.value.split("\n");
  const { head, tail } = sharedEnds(lines, kind === shown.kind ? shown.lines : []);
  const changed = document.createRange();
  changed.setStart(backdrop, head);
  changed.setEnd(backdrop, shown.lines.length - tail);
  changed.deleteContents();
  Object.assign(shown, { kind, lines });
  const fresh = new DocumentFragment();
  for (const line of lines.slice(head, lines.length - tail)) fresh.append(drawLine(line));
  changed.insertNode(fresh);
}

/** @param {Request} request */
function drawTabs({ parts }) {
  tabs.hidden = parts.length < 2;
  const buttons = parts.map(({ name }, index) => {
    const button = html(
      "button",
      { class: "quiet", "aria-pressed": String(index === shown.part) },
      name,
    );
    button.addEventListener("click", () => {
      showPart(index);
      tabs.querySelectorAll("button")[index].focus();
    });
    return button;
  });
  tabs.replaceChildren(...buttons);
}

/** @param {Request} request */
export function showText(request) {
  if (shown.id !== request.id && document.activeElement !== textarea) frame.scrollTop = 0;
  if (shown.id !== request.id) Object.assign(shown, { id: request.id, part: 0 });
  const part = request.parts[shown.part];
  const text = editableText(part);
  drawTabs(request);
  frame.hidden = text === undefined;
  note.hidden = text !== undefined;
  note.replaceChildren(
    html("strong", {}, part.name),
    `${formatBytes(sizeOfPart(part))}. It is binary, or too large to edit here, so its options go in the query.`,
  );
  if (textarea.value !== (text ?? "")) {
    // After an undo, the caret belongs at the end of what changed.
    const caret = (text ?? "").length - sharedEnds(textarea.value, text ?? "").tail;
    textarea.value = text ?? "";
    if (document.activeElement === textarea) textarea.setSelectionRange(caret, caret);
  }
  drawBackdrop(part.kind);
}

/** @param {number} index */
export function showPart(index) {
  clearMark();
  shown.part = index;
  showText(current());
}

export function clearMark() {
  const marked = backdrop.querySelector(".faulty");
  marked?.replaceWith(drawLine(marked.textContent));
  textarea.ariaInvalid = null;
}

/**
 * Marks a span of the text, as far as its line's end.
 * @param {Span} span
 * @returns {{ line: number, select: () => void }} Its line from 1, and a way to go there.
 */
export function mark({ start, end }) {
  const before = textarea.value.slice(0, start).split("\n");
  const [line, column] = [before.length - 1, before[before.length - 1].length];
  const text = shown.lines[line];
  const marked = html("mark", {}, text.slice(column, column + end - start));
  const [left, right] = [text.slice(0, column), text.slice(column + end - start)];
  const row = html("div", { class: "faulty" }, ...highlight(left, shown.kind), marked, right);
  backdrop.children[line].replaceWith(row);
  textarea.ariaInvalid = "true";
  const reveal = () => (frame.scrollTop = marked.offsetTop - frame.clientHeight / 2);
  if (document.activeElement !== textarea) reveal();
  function select() {
    textarea.focus();
    textarea.setSelectionRange(start, start + marked.textContent.length);
    reveal();
  }
  return { line: line + 1, select };
}

textarea.addEventListener("input", () => {
  const request = current();
  change(withTyping(request, request.parts[shown.part], textarea.value), "text", true);
});
