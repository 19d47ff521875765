/** @import { Tasks } from "./worker.js" */

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });

/**
 * Runs one of the tasks of worker.js on its thread.
 * @template {keyof Tasks} Name
 * @param {Name} task
 * @param {Parameters<Tasks[Name]>[0]} input
 * @returns {Promise<Awaited<ReturnType<Tasks[Name]>>>}
 */
export function inBackground(task, input) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ task, input }, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      if (data.error) reject(data.error);
      else resolve(data.output);
    };
  });
}
