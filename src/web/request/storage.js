// Keeping work in the browser's IndexedDB, which unlike localStorage holds files. Each tab has its
// own record, and a new tab starts from the newest.

import { toast } from "../base/toast.js";
import { sizeOf } from "./request.js";

/** @import { Request } from "./request.js" */
/** @typedef {{ steps: Request[], position: number }} Work */
/** @typedef {Work & { tab: string, time: number, lost?: string }} Kept `lost` was too large. */

const STORE = "work";
const MOST_TABS = 20;
const MOST_BYTES = 2e7;
/** For the steps around the current one. They are written again at each keystroke. */
const MOST_BYTES_OF_STEPS = 1e6;
const tab = (sessionStorage["mdpd-tab"] ??= String(Math.random()));

/** @type {IDBDatabase | undefined} */
let database;
let hasWarned = false;

/**
 * @template T
 * @param {IDBRequest<T>} call
 * @returns {Promise<T>}
 */
function outcome(call) {
  return new Promise((resolve, reject) => {
    call.onsuccess = () => resolve(call.result);
    call.onerror = () => reject(call.error);
  });
}

function warn() {
  if (!hasWarned) toast("This browser cannot keep your work. Copy a link to keep it.");
  hasWarned = true;
}

/** @returns {Promise<Kept | undefined>} */
export async function loadWork() {
  try {
    const opening = indexedDB.open("mdpd");
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "tab" });
    database = await outcome(opening);
    const store = database.transaction(STORE, "readwrite").objectStore(STORE);
    /** @type {Kept[]} */
    const all = (await outcome(store.getAll())).sort((a, b) => b.time - a.time);
    for (const old of all.slice(MOST_TABS)) if (old.tab !== tab) store.delete(old.tab);
    return all.find((kept) => kept.tab === tab) ?? all[0];
  } catch {
    warn();
    return undefined;
  }
}

/**
 * The current request and as many others as fit, the nearest first.
 * @param {Work} work
 */
function trimmed({ steps, position }) {
  const fits = sizeOf(steps[position]) <= MOST_BYTES;
  const kept = new Set(fits ? [position] : []);
  let room = MOST_BYTES_OF_STEPS;
  for (let distance = 1; distance < steps.length; distance++) {
    for (const index of [position - distance, position + distance]) {
      if (!steps[index] || sizeOf(steps[index]) > room) continue;
      room -= sizeOf(steps[index]);
      kept.add(index);
    }
  }
  return {
    steps: steps.filter((_, index) => kept.has(index)),
    position: [...kept].filter((index) => index <= position).length - 1,
    lost: fits ? undefined : steps[position].title,
  };
}

/** @param {Work} work */
export function saveWork(work) {
  if (!database || work.position < 0) return;
  try {
    const writing = database.transaction(STORE, "readwrite");
    writing.onabort = warn;
    writing.objectStore(STORE).put({ ...trimmed(work), tab, time: Date.now() });
    // At once, so that a reload in the next moment does not lose it.
    writing.commit();
  } catch {
    warn();
  }
}
