// Taking things away: the answer as a file, and the request as a curl command.

import { address, messageOf } from "./api.js";
import { inBackground } from "./background.js";
import { byId, html } from "./dom.js";
import { editableText } from "./source.js";
import { currentToken } from "./token.js";

/** @import { Result } from "./solver.js" */
/** @import { Source } from "./source.js" */

const TOAST_MILLISECONDS = 2500;
let toastTimer = 0;

/** @param {string} text */
function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), TOAST_MILLISECONDS);
}

/**
 * @param {Blob} file
 * @param {string} name
 */
function save(file, name) {
  const href = URL.createObjectURL(file);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Result} result */
export function offerAnswer({ source, solution, reply }) {
  const stem = `${source.name.replace(/\.[^.]*$/, "")}-answer`;
  byId("download-json").onclick = () => save(reply, `${stem}.json`);
  byId("download-csv").onclick = () => {
    toast("Preparing the table…");
    inBackground("csv", solution).then(
      ({ file }) => save(file, `${stem}.csv`),
      (error) => toast(messageOf(error)),
    );
  };
}

/** @param {string} text */
function shellQuote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * The token is named, never shown. A quoted here-document keeps the shell out of the body.
 * @param {Source} source
 */
function curlCommand(source) {
  const parts = [`curl ${shellQuote(address("/solve", source.query).href)}`];
  if (currentToken()) parts.push('-H "Authorization: Bearer $MDPD_TOKEN"');
  parts.push(`-H ${shellQuote(`Content-Type: ${source.type}`)}`);
  const text = editableText(source);
  let end = "END";
  while (text?.includes(end)) end += "_";
  const body =
    text === undefined ? shellQuote(`@${source.name}`) : `@- <<'${end}'\n${text.trimEnd()}\n${end}`;
  return `${[...parts, `--data-binary ${body}`].join(" \\\n  ")}\n`;
}

/** @param {() => Source} currentSource */
export function offerCurl(currentSource) {
  byId("curl").addEventListener("click", async () => {
    const command = curlCommand(currentSource());
    try {
      await navigator.clipboard.writeText(command);
      toast("Copied the curl command");
    } catch {
      // A page served over plain HTTP has no clipboard, except on localhost.
      const field = byId("copy-text", HTMLTextAreaElement);
      field.value = command;
      byId("copy-dialog", HTMLDialogElement).showModal();
      field.select();
    }
  });
}
