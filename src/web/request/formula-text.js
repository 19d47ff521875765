// Finding and changing the `param`, `option` and `start` lines of formulas in place. Judging the
// text is left to the server.

import { splice } from "./json-text.js";

/** @import { Span } from "./json-text.js" */

/**
 * @typedef {object} Statement
 * @property {string} word Its first.
 * @property {string} key The option that it sets, as a query would name it; or "".
 * @property {Span} whole With its comment and its line's end.
 * @property {Span} value
 */

const TOKEN = /"[^"\n]*"|#.*|\\\n|\n|[[\]()]|[^\s"#\\[\]()]+|\S|$/g;
const HEAD = /^(?:(param|option)[ \t]+([\p{L}\w]+)[ \t]*(?:=[ \t]*)?|start[ \t]+(?!=))/u;
const OPTIONS = ["gamma", "horizon", "criterion", "objective", "algorithm", "start"];

/**
 * @param {string} text
 * @param {Span} code
 * @param {number} end Of its last line.
 * @returns {Statement}
 */
function statementAt(text, code, end) {
  const source = text.slice(code.start, code.end);
  const [head = "", word, name = "start"] = HEAD.exec(source) ?? [];
  return {
    word: /^\w*/.exec(source)?.[0] ?? "",
    key: !head ? "" : word === "param" ? `parameters.${name}` : name,
    whole: { start: text.lastIndexOf("\n", code.start) + 1, end },
    value: { start: code.start + head.length, end: code.end },
  };
}

/** @param {string} text */
export function statementsOf(text) {
  const statements = [];
  /** @type {Span | undefined} */
  let code;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const end = index + token.length;
    if (token === "" || (token === "\n" && depth <= 0)) {
      if (code) statements.push(statementAt(text, code, end));
      [code, depth] = [undefined, 0];
    } else if (!token.startsWith("#") && !token.endsWith("\n")) {
      code = { start: code?.start ?? index, end };
      depth += Number(token === "(" || token === "[") - Number(token === ")" || token === "]");
    }
  }
  return statements;
}

/**
 * @param {string} text
 * @param {string} key
 * @param {string} value
 */
function insert(text, key, value) {
  // A name is defined above its use: an option may use parameters, and a start uses the states.
  const words = key === "start" ? ["state"] : ["param", "option"];
  const statements = statementsOf(text);
  const above = statements.findLast(({ word }) => words.includes(word));
  const at = above?.whole.end ?? statements[0]?.whole.start ?? text.length;
  const line = key === "start" ? `start ${value}\n` : `option ${key} = ${value}\n`;
  return splice(text, { start: at, end: at }, at && text[at - 1] !== "\n" ? `\n${line}` : line);
}

/** @type {import("./options.js").Dialect} */
export const formulaDialect = {
  holds: (text, key) => OPTIONS.includes(key) || formulaDialect.find(text, key) !== undefined,

  find: (text, key) => statementsOf(text).find((statement) => statement.key === key)?.value,

  write(text, key, value) {
    const found = statementsOf(text).filter((statement) => statement.key === key);
    const kept = value === undefined ? undefined : found.shift();
    for (const { whole } of found.reverse()) text = splice(text, whole, "");
    if (value === undefined) return text;
    if (!kept) return insert(text, key, value);
    const isOpen = key !== "start" && !text.slice(kept.whole.start, kept.value.start).includes("=");
    return splice(text, kept.value, isOpen ? ` = ${value}` : value);
  },

  print(key, value) {
    if (key !== "start") return JSON.stringify(value);
    const entries = Object.entries(/** @type {object} */ (value));
    return entries.map(([name, entry]) => `${name} = ${JSON.stringify(entry)}`).join(", ");
  },
};
