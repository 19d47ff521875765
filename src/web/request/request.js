// The request: the one thing that the editor, the controls and the query all show. It is never
// changed in place, so undoing is a matter of keeping the earlier ones.

/** @typedef {"json" | "jani" | "prism" | "formulas" | "other"} Kind */

/**
 * @typedef {object} Part One file of the body.
 * @property {string} name
 * @property {Kind} kind
 * @property {string | Blob} content
 * @property {boolean} [isEdited] Whether it differs from the file that it came from.
 */

/** @typedef {{ text?: string, query?: string }} Written An option as it stands in each place. */

/**
 * @typedef {object} Request
 * @property {number} id It stays the same while one model is worked on.
 * @property {string} title
 * @property {Part[]} parts
 * @property {Record<string, string>} query
 * @property {Record<string, Record<string, Written>>} shelf The options of the criteria not in use.
 */

/** Larger files are sent without being read. This holds a map of two million cells. */
const MOST_READ_BYTES = 3e6;
const MOST_EDITED_CHARACTERS = 2e5;
/** @type {Record<Kind, { type: string, extension: string }>} */
const KINDS = {
  json: { type: "application/json", extension: "json" },
  jani: { type: "application/x-jani", extension: "jani" },
  prism: { type: "text/x-prism", extension: "prism" },
  formulas: { type: "text/x-mdpd", extension: "mdpd" },
  other: { type: "text/plain", extension: "txt" },
};

/**
 * @param {string} text
 * @param {Kind} earlier The kind of a text that has nothing but comments.
 * @returns {Kind}
 */
function kindOf(text, earlier) {
  if (/^\s*[{[]/.test(text)) {
    return text.includes('"jani-version"') && !text.includes('"jani"') ? "jani" : "json";
  }
  if (/^[ \t]*(mdp|dtmc)[ \t]*$|\bendmodule\b/m.test(text)) return "prism";
  if (/^[ \t]*((state|action) +[\w[\] +*-]+ in\b|(param|option) +\w+ *=)/m.test(text)) {
    return "formulas";
  }
  return /^[ \t]*[^#\s]/m.test(text) ? "other" : earlier;
}

/**
 * @param {string} name
 * @param {string | Blob} content
 * @returns {Part}
 */
export function partOf(name, content) {
  const named = /\.mdpd$/i.test(name) ? "formulas" : "other";
  const kind = named === "other" && typeof content === "string" ? kindOf(content, named) : named;
  return { name, kind, content };
}

/** @param {File} file */
export async function partOfFile(file) {
  const text = file.size <= MOST_READ_BYTES ? await file.text() : "\0";
  // Binary files, and text in another encoding than UTF-8, go as they are for the server to read.
  const isText = !text.includes("\0") && !text.includes("\ufffd");
  return partOf(file.name, isText ? text.replaceAll("\r\n", "\n") : file);
}

/**
 * @param {string} title
 * @param {Part[]} parts
 * @param {Request["query"]} query
 * @returns {Request}
 */
export function requestOf(title, parts, query = {}) {
  return { id: Math.random(), title, parts, query, shelf: {} };
}

/** @param {Part} part */
export function contentType({ name, kind, content }) {
  if (/\.[ct]sv$/i.test(name) && kind === "other") return "text/csv";
  return typeof content === "string" ? KINDS[kind].type : "application/octet-stream";
}

/** @param {Part} part */
export function editableText({ content }) {
  return typeof content === "string" && content.length <= MOST_EDITED_CHARACTERS
    ? content
    : undefined;
}

/** @param {Part} part */
export function sizeOfPart({ content }) {
  return typeof content === "string" ? content.length : content.size;
}

/** @param {Request} request */
export function sizeOf({ parts }) {
  return parts.reduce((sum, part) => sum + sizeOfPart(part), 0);
}

/** @param {Request} request */
export function isCheckerModel({ parts }) {
  return parts.some(
    ({ name, kind }) =>
      kind === "prism" ||
      kind === "jani" ||
      /\.(prism|nm|pm|jani|drn|tra|umb)(\.[gx]z)?$/i.test(name),
  );
}

/**
 * @param {Request} request
 * @param {Part} part One of its parts.
 * @param {string} content
 * @returns {Request}
 */
export function withContent(request, part, content) {
  if (content === part.content) return request;
  const edited = { ...part, content, isEdited: true };
  return { ...request, parts: request.parts.map((other) => (other === part ? edited : other)) };
}

/**
 * The lengths of the longest beginning, and then of the longest end, that two lists share.
 * @param {ArrayLike<string>} a
 * @param {ArrayLike<string>} b
 */
export function sharedEnds(a, b) {
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return { head, tail };
}

/**
 * Whether one edit left so little of a text that this is another model.
 * @param {string} before
 * @param {string} after
 */
function isReplaced(before, after) {
  const { head, tail } = sharedEnds(before, after);
  const lines = new Set(before.split("\n"));
  const inLines = after.split("\n").filter((line) => lines.has(line));
  const kept = Math.max(head + tail, inLines.join("\n").length);
  // A table's header is much the same in every model.
  const isHeaderAlone = head + tail < before.length && inLines.length === 1 && lines.size > 2;
  return !after.trim() || isHeaderAlone || 2 * kept < Math.min(before.length, after.length);
}

/**
 * After typing or pasting. Another model takes neither the name nor the options of the last.
 * @param {Request} request
 * @param {Part} part
 * @param {string} text
 * @returns {Request}
 */
export function withTyping(request, part, text) {
  if (request.parts.length > 1) return withContent(request, part, text);
  const kind = kindOf(text, part.kind);
  if (isReplaced(String(part.content), text)) return requestOfText(text, kind);
  const name = kind === part.kind ? part.name : `model.${KINDS[kind].extension}`;
  return { ...request, parts: [{ name, kind, content: text, isEdited: true }] };
}

/**
 * @param {string} content
 * @param {Kind} kind
 */
export function requestOfText(content, kind) {
  return requestOf("Untitled", [{ name: `model.${KINDS[kind].extension}`, kind, content }]);
}
