// Finding and changing members of JSON text in place, which keeps the author's layout. It accepts
// more than JSON, such as Python's Infinity; judging the text is left to the server.

/** @typedef {{ start: number, end: number }} Span */
/** @typedef {Span & { key: string, keyStart: number }} Member The span is that of the value. */

const GAMMA_NAMES = ["gamma", "discount", "beta"];
const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[{}[\]]|[^\s"{}[\],:]+/g;

/**
 * @param {string} text
 * @param {number} from
 */
function tokenAt(text, from) {
  TOKEN.lastIndex = from;
  const match = TOKEN.exec(text);
  return match ? { text: match[0], start: match.index, end: TOKEN.lastIndex } : undefined;
}

/** @param {{ text: string }} token */
function nesting({ text }) {
  return Number(text === "{" || text === "[") - Number(text === "}" || text === "]");
}

/**
 * @param {string} text
 * @param {number} from
 * @returns {Span | undefined}
 */
function valueAt(text, from) {
  const first = tokenAt(text, from);
  let depth = 0;
  for (let token = first; first && token; token = tokenAt(text, token.end)) {
    depth += nesting(token);
    if (depth <= 0) return depth === 0 ? { start: first.start, end: token.end } : undefined;
  }
  return undefined;
}

/**
 * @param {string} json
 * @returns {unknown}
 */
export function parseOrUndefined(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/**
 * The members of the object, or the items of the array, that starts at `from`.
 * @param {string} text
 * @param {number} from
 * @returns {Generator<Member>}
 */
function* membersAt(text, from) {
  const open = tokenAt(text, from);
  if (!open || nesting(open) <= 0) return;
  for (let index = 0, at = open.end; ; index++) {
    const name = open.text === "{" ? tokenAt(text, at) : undefined;
    const value = name?.text === "}" ? undefined : valueAt(text, name?.end ?? at);
    if (!value) return;
    const key = String(name ? parseOrUndefined(name.text) : index);
    yield { ...value, key, keyStart: (name ?? value).start };
    at = value.end;
  }
}

/**
 * The deepest member that exists along a JSON Pointer.
 * @param {string} text
 * @param {string} pointer
 */
export function locate(text, pointer) {
  /** @type {Member | undefined} */
  let found;
  steps: for (const step of pointer.split("/").slice(1)) {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    for (const member of membersAt(text, found?.start ?? 0)) {
      if (member.key !== key) continue;
      found = member;
      continue steps;
    }
    break;
  }
  return found;
}

/**
 * @param {string} text
 * @param {Span} span
 * @param {string} replacement
 */
export function splice(text, { start, end }, replacement) {
  return text.slice(0, start) + replacement + text.slice(end);
}

/** Each control asks after its option, and a text may be megabytes. */
let scanned = { text: "", members: /** @type {Member[]} */ ([]) };

/** @param {string} text */
function topMembers(text) {
  if (scanned.text !== text) scanned = { text, members: [...membersAt(text, 0)] };
  return scanned.members;
}

/**
 * @param {string} text
 * @param {string} key
 */
function findMember(text, key) {
  const names = key === "gamma" ? GAMMA_NAMES : [key];
  return topMembers(text).find((member) => names.includes(member.key));
}

/**
 * @param {string} text
 * @param {Member} member
 */
function remove(text, member) {
  const members = topMembers(text);
  const index = members.indexOf(member);
  const [before, after] = [members[index - 1], members[index + 1]];
  const start = after || !before ? member.keyStart : before.end;
  return splice(text, { start, end: after?.keyStart ?? member.end }, "");
}

/** @type {import("./options.js").Dialect} */
export const jsonDialect = {
  holds: (text, key) => /^\s*\{/.test(text) && topMembers(text).length > 0 && !key.includes("."),

  find: findMember,

  write(text, key, value) {
    const member = findMember(text, key);
    if (member) return value === undefined ? remove(text, member) : splice(text, member, value);
    if (value === undefined) return text;
    const members = topMembers(text);
    const next = members.find(({ key }) => key !== "title" && key !== "description") ?? members[0];
    const indent = text.slice(text.indexOf("{") + 1, members[0].keyStart);
    const place = { start: next.keyStart, end: next.keyStart };
    return splice(text, place, `${JSON.stringify(key)}: ${value},${indent}`);
  },

  print: (key, value) => JSON.stringify(value),
};
