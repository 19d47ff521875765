// The tasks that would freeze the page at a million states. background.js calls them.

import { filterMembers } from "./search.js";
import { parseReply, toModel, toSolution } from "./solution.js";

const tasks = {
  /** @param {Blob} reply */
  async describe(reply) {
    return toModel(parseReply(await reply.text()));
  },

  /** @param {{ reply: Blob, summary: Parameters<typeof toSolution>[1] }} input */
  async parse({ reply, summary }) {
    return toSolution(parseReply(await reply.text()), summary);
  },

  /** @param {{ states: import("./space.js").Space, text: string }} input */
  async filter({ states, text }) {
    return filterMembers(states, text);
  },

  /**
   * States in the order of their keys. Ties keep theirs, and NaN comes last either way.
   * @param {{ keys: Float64Array, direction: number, among?: Uint32Array }} input
   */
  async sort({ keys, direction, among }) {
    const signed = new Float64Array(among ?? keys).map((_, i) => keys[among?.[i] ?? i] * direction);
    const sorted = signed.slice().sort();
    // Sorting bare numbers and then placing each index is several times faster than a comparator.
    const placed = new Uint32Array(signed.length);
    const order = new Uint32Array(signed.length);
    signed.forEach((key, index) => {
      const first = firstNotBelow(sorted, key);
      order[first + placed[first]++] = among?.[index] ?? index;
    });
    return order;
  },
};

/** @typedef {typeof tasks} Tasks */

/**
 * @param {Float64Array} sorted With any NaN at its end.
 * @param {number} key
 */
function firstNotBelow(sorted, key) {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] >= key || Number.isNaN(sorted[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {MessageEvent<{ task: keyof Tasks, input: never }>} event */
onmessage = async ({ data: { task, input }, ports: [port] }) => {
  try {
    port.postMessage({ output: await tasks[task](input) });
  } catch (error) {
    port.postMessage({ error });
  }
};
