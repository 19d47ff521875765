// The tasks that would freeze the page at a million states. background.js calls them.

import { toCsv } from "./csv.js";
import { parseReply, toSolution } from "./solution.js";

const tasks = {
  /** @param {Blob} reply */
  async parse(reply) {
    return toSolution(parseReply(await reply.text()));
  },

  /**
   * The indices of `keys` in their order. Ties keep theirs, and NaN comes last either way.
   * @param {{ keys: Float64Array, direction: number }} request
   */
  async sort({ keys, direction }) {
    const signed = keys.map((key) => key * direction);
    const sorted = signed.slice().sort();
    // Sorting bare numbers and then placing each index is several times faster than a comparator.
    const placed = new Uint32Array(keys.length);
    const order = new Uint32Array(keys.length);
    signed.forEach((key, index) => {
      const first = firstNotBelow(sorted, key);
      order[first + placed[first]++] = index;
    });
    return { order };
  },

  /** @param {import("./solution.js").Solution} solution */
  async csv(solution) {
    return { file: toCsv(solution) };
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
    const output = await tasks[task](input);
    const buffers = Object.values(output).flatMap((part) => part?.buffer ?? []);
    port.postMessage({ output }, buffers);
  } catch (error) {
    port.postMessage({ error });
  }
};
