// The buttons and keys that act on the whole request: undo, redo, solve, and copying it.

import { byId } from "../base/dom.js";
import { commitFocused } from "../base/fields.js";
import { toast } from "../base/toast.js";
import { curlCommand } from "../request/curl.js";
import { linkTo } from "../request/link.js";
import { announce, canStep, current, step } from "../request/work.js";
import { addressFor, messageOf } from "../server/api.js";
import { currentToken } from "../server/token.js";

const undo = byId("undo", HTMLButtonElement);
const redo = byId("redo", HTMLButtonElement);

export function showSteps() {
  undo.disabled = !canStep(-1);
  redo.disabled = !canStep(1);
}

/**
 * @param {string} what
 * @param {string} text
 */
async function copy(what, text) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied the ${what}`);
  } catch {
    // A page served over plain HTTP has no clipboard, except on localhost.
    const field = byId("copy-text", HTMLTextAreaElement);
    byId("copy-title").textContent = `Copy this ${what}`;
    field.value = text;
    byId("copy-dialog", HTMLDialogElement).showModal();
    field.select();
  }
}

/**
 * @param {string} id
 * @param {string} what
 * @param {() => string | Promise<string>} write
 */
function offerCopy(id, what, write) {
  byId(id).addEventListener("click", async () => {
    try {
      await copy(what, await write());
    } catch (error) {
      toast(messageOf(error));
    }
  });
}

function solveNow() {
  if (commitFocused()) announce();
}

offerCopy("link", "link", () => linkTo(current()));
offerCopy("curl", "curl command", () =>
  curlCommand(current(), addressFor("/solve", current()), currentToken() !== null),
);
undo.addEventListener("click", () => step(-1));
redo.addEventListener("click", () => step(1));
byId("solve").addEventListener("click", solveNow);
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || byId("solver-page").hidden) return;
  const key = event.key.toLowerCase();
  // A one-line field keeps its own undo.
  const isInField = event.target instanceof HTMLInputElement && event.target.type !== "range";
  if (key === "enter") solveNow();
  else if ((key === "z" || key === "y") && !isInField) step(key === "y" || event.shiftKey ? 1 : -1);
  else return;
  event.preventDefault();
});
