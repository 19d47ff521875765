// Colours for one line of a request. Each named group is a class of editor.css.

import { html } from "../base/dom.js";

/** @import { Kind } from "../request/request.js" */

const MOST_COLOURED_CHARACTERS = 2000;
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const NUMBER = String.raw`(?<number>\b\d+(?:\.\d+)?(?:e[+-]?\d+)?|\b(?:true|false)\b)`;
const JSON_TOKENS = new RegExp(`(?<key>${STRING})(?=\\s*:)|(?<string>${STRING})`, "g");

/**
 * @param {string} comment
 * @param {string} keywords
 */
function languageTokens(comment, keywords) {
  const parts = [
    `(?<comment>${comment}.*)`,
    `(?<string>${STRING})`,
    `(?<key>${keywords})`,
    String.raw`(?<next>\b\w+')`,
    String.raw`(?<call>\b[a-z_]\w*(?=\())`,
    NUMBER,
  ];
  return new RegExp(parts.join("|"), "g");
}

/** @type {Partial<Record<Kind, RegExp>>} */
const TOKENS = {
  json: JSON_TOKENS,
  jani: JSON_TOKENS,
  formulas: languageTokens(
    "#",
    String.raw`^\s*(?:param|option|state|action|require|terminal|start|measure|reward|cost|done|final|duration|reward_rate|cost_rate)\b|\b(?:in|for|if|else|and|or|not|worth)\b|~`,
  ),
  prism: languageTokens(
    "//",
    String.raw`\b(?:mdp|dtmc|const|int|double|bool|global|formula|label|(?:end)?(?:module|rewards|init))\b|->`,
  ),
};

/**
 * @param {string} line
 * @param {Kind} kind
 * @returns {(Node | string)[]}
 */
export function highlight(line, kind) {
  const tokens = line.length > MOST_COLOURED_CHARACTERS ? undefined : TOKENS[kind];
  const pieces = [];
  let end = 0;
  for (const { 0: text, index, groups = {} } of tokens ? line.matchAll(tokens) : []) {
    const name = Object.keys(groups).find((group) => groups[group] !== undefined);
    pieces.push(line.slice(end, index), html("span", { class: name }, text));
    end = index + text.length;
  }
  return [...pieces, line.slice(end)];
}
