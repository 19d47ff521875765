// A link that holds a whole request, compressed, in its fragment. So the server stores nothing,
// and the model appears in no log.

import { partOf, requestOf, sizeOf } from "./request.js";

/** @import { Request } from "./request.js" */

export const LINK_PREFIX = "#open=";
/** Firefox ends an address at a million characters, and mail and chat programs far sooner. */
const MOST_CHARACTERS = 2e5;
const MOST_BYTES = 1e7;

/** @param {Blob} blob */
async function toBase64(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
function fromBase64(text) {
  return new Blob([Uint8Array.from(atob(text), (character) => character.charCodeAt(0))]);
}

/** @param {Request} request */
export async function linkTo(request) {
  const tooLarge = new Error("This model is too large for a link. Send its file instead.");
  if (sizeOf(request) > MOST_BYTES / 2) throw tooLarge;
  const files = await Promise.all(
    request.parts.map(async ({ name, content }) =>
      typeof content === "string"
        ? { name, text: content }
        : { name, base64: await toBase64(content) },
    ),
  );
  const json = new Blob([JSON.stringify({ title: request.title, files, query: request.query })]);
  const packed = new Response(json.stream().pipeThrough(new CompressionStream("deflate")));
  const code = await toBase64(await packed.blob());
  if (code.length > MOST_CHARACTERS) throw tooLarge;
  const safe = code.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new URL(`./${LINK_PREFIX}${safe}`, document.baseURI).href;
}

/**
 * It stops at a limit, since a short link could otherwise expand to gigabytes.
 * @param {Blob} packed
 */
async function unpack(packed) {
  /** @type {Uint8Array<ArrayBuffer>[]} */
  const chunks = [];
  let room = MOST_BYTES;
  const sink = new WritableStream({
    write(chunk) {
      if ((room -= chunk.length) < 0) throw new RangeError("too large");
      chunks.push(chunk);
    },
  });
  await packed.stream().pipeThrough(new DecompressionStream("deflate")).pipeTo(sink);
  return new Blob(chunks).text();
}

/** @param {{ name: unknown, text?: unknown, base64?: string }} file */
function toPart({ name, text, base64 }) {
  // The name goes into the curl command, where a path would upload another of the reader's files.
  const bare = String(name).replace(/.*[/\\]/s, "");
  return { ...partOf(bare, base64 ? fromBase64(base64) : String(text)), isEdited: true };
}

/** @param {string} fragment */
export async function requestOfLink(fragment) {
  try {
    const code = fragment.slice(LINK_PREFIX.length).replaceAll("-", "+").replaceAll("_", "/");
    const { title, files, query } = JSON.parse(await unpack(fromBase64(code)));
    const options = Object.entries(query).map(([key, value]) => [key, String(value)]);
    if (files.length === 0) throw new RangeError("no file");
    return requestOf(String(title), files.map(toPart), Object.fromEntries(options));
  } catch (cause) {
    throw new Error("This link is damaged, or was cut short. Ask for it again.", { cause });
  }
}
