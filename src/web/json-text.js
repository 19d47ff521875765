// Finding and changing members of JSON text in place, which keeps the author's layout. It accepts
// more than JSON, such as Python's Infinity; judging the text is left to the server.

/** @typedef {{ start: number, end: number }} Span */
/** @typedef {Span & { key: string, keyStart: number }} Member The span is that of the value. */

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

/** @param {string} json */
function parseOrUndefined(json) {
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
 * @param {string} key A top-level one.
 * @returns {unknown}
 */
export function readMember(text, key) {
  const member = locate(text, `/${key}`);
  return member && parseOrUndefined(text.slice(member.start, member.end));
}

/**
 * @param {string} text
 * @param {Span} span
 * @param {string} replacement
 */
export function splice(text, { start, end }, replacement) {
  return text.slice(0, start) + replacement + text.slice(end);
}

/**
 * Sets a top-level member, or removes it if `value` is null.
 * @param {string} text
 * @param {string} key
 * @param {unknown} value
 */
export function writeMember(text, key, value) {
  const members = [...membersAt(text, 0)];
  const index = members.findIndex((member) => member.key === key);
  if (index >= 0 && value !== null) return splice(text, members[index], JSON.stringify(value));
  if (index >= 0) {
    const [before, member, after] = [members[index - 1], members[index], members[index + 1]];
    const start = after || !before ? member.keyStart : before.end;
    return splice(text, { start, end: after?.keyStart ?? member.end }, "");
  }
  if (value === null || members.length === 0) return text;
  const next = members.find(({ key }) => key !== "title" && key !== "description") ?? members[0];
  const indent = text.slice(text.indexOf("{") + 1, members[0].keyStart);
  const place = { start: next.keyStart, end: next.keyStart };
  return splice(text, place, `${JSON.stringify(key)}: ${JSON.stringify(value)},${indent}`);
}
