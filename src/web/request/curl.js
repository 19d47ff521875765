// A request as a curl command.

import { contentType, editableText } from "./request.js";

/** @import { Part, Request } from "./request.js" */

/** A POSIX shell has the descriptors 3 to 9 for further here-documents. */
const DESCRIPTORS = [3, 4, 5, 6, 7, 8, 9];

/** @param {string} text */
function shellQuote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} name */
function formQuote(name) {
  return `"${name.replace(/["\\]/g, "\\$&")}"`;
}

/**
 * Its end is quoted, which keeps the shell out of the text.
 * @param {string} text
 * @param {string | number} descriptor
 */
function hereDocument(text, descriptor) {
  let end = "END";
  while (text.includes(end)) end += "_";
  return { opening: `${descriptor}<<'${end}'`, lines: `${text.trimEnd()}\n${end}\n` };
}

/** @param {Part} part */
function bodyOf(part) {
  const text =
    part.isEdited && typeof part.content === "string" ? part.content : editableText(part);
  const type = `-H ${shellQuote(`Content-Type: ${contentType(part)}`)}`;
  if (text === undefined) {
    return { words: [type, `--data-binary ${shellQuote(`@./${part.name}`)}`], lines: [] };
  }
  const { opening, lines } = hereDocument(text, "");
  return { words: [type, `--data-binary @- ${opening}`], lines: [lines] };
}

/** @param {Part[]} parts */
function formOf(parts) {
  const free = [...DESCRIPTORS];
  /** @type {string[]} */
  const lines = [];
  const words = parts.map(({ name, content, isEdited }) => {
    if (!isEdited || typeof content !== "string") {
      return `-F ${shellQuote(`file=@${formQuote(`./${name}`)}`)}`;
    }
    const descriptor = free.shift();
    if (!descriptor) throw new Error("Too many of these files are edited for one command.");
    const text = hereDocument(content, descriptor);
    lines.push(text.lines);
    const field = `file=@/dev/fd/${descriptor};filename=${formQuote(name)}`;
    return `-F ${shellQuote(field)} ${text.opening}`;
  });
  return { words, lines };
}

/**
 * A file that the command does not hold is named, to be found in the working directory.
 * @param {Request} request
 * @param {URL} url With the query.
 * @param {boolean} needsToken The token is named, never shown.
 */
export function curlCommand({ parts }, url, needsToken) {
  const { words, lines } = parts.length === 1 ? bodyOf(parts[0]) : formOf(parts);
  const token = needsToken ? ['-H "Authorization: Bearer $MDPD_TOKEN"'] : [];
  const command = [`curl ${shellQuote(url.href)}`, ...token, ...words].join(" \\\n  ");
  return `${command}\n${lines.join("")}`;
}
