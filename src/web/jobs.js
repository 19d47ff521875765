// Solving as a job, which can be watched and cancelled.

import { address, get, post, send } from "./api.js";
import { showProgress } from "./progress.js";

/** @import { Job, Options, Progress } from "./types.js" */
/** @import { Source } from "./source.js" */

/**
 * Settles when the job ends. `EventSource` reconnects by itself, and closes only when refused.
 * @param {Job} job
 * @param {(progress: Progress) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
function follow(job, onProgress, signal) {
  const events = new EventSource(address(job.events_url));
  const ended = new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    events.addEventListener("progress", (event) => onProgress(JSON.parse(event.data)));
    events.addEventListener("end", resolve);
    events.addEventListener("error", () => {
      if (events.readyState === EventSource.CLOSED) reject(new Error("The job's events stopped."));
    });
  });
  return ended.finally(() => events.close());
}

/**
 * The job is deleted afterwards, or when the page closes, so that nothing piles up on the server.
 * @param {Source} source
 * @param {Options} options
 * @param {AbortSignal} signal
 */
export async function solveAsJob(source, options, signal) {
  // Never aborted: the server might have taken the job, and only its reply says which to delete.
  /** @type {Job} */
  const job = await (await post("/jobs", source, options)).json();
  const path = `/jobs/${job.id}`;
  const forget = () => send(address(path), { method: "DELETE", keepalive: true }).catch(() => {});
  addEventListener("pagehide", forget);
  try {
    signal.throwIfAborted();
    const cancel = () => send(address(`${path}/cancel`), { method: "POST" });
    await follow(job, showProgress(cancel), signal);
    return await (await get(job.result_url)).blob();
  } finally {
    removeEventListener("pagehide", forget);
    forget();
  }
}
