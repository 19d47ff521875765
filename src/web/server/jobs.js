// Solving as a job, which can be watched and cancelled, and outlives a restart of the server.

import { sleep } from "../base/async.js";
import { Refusal, address, get, post, send } from "./api.js";
import { showInterruption, showProgress } from "./progress.js";

/** @import { Job, Options, Progress } from "../base/types.js" */
/** @import { Request } from "../request/request.js" */

const RETRY_MILLISECONDS = 700;

/**
 * Makes a call again for as long as the server is away or not ready.
 * @param {() => Promise<Response>} call
 * @param {AbortSignal} [signal]
 */
async function persist(call, signal) {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      if (error instanceof Refusal && error.problem.status !== 503) throw error;
    }
    await sleep(RETRY_MILLISECONDS);
  }
}

/**
 * Whether the job ended before its stream broke. Browsers differ in when `EventSource` reconnects
 * by itself, so that is left to the caller.
 * @param {Job} job
 * @param {(progress: Progress) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
function listen(job, onProgress, signal) {
  const events = new EventSource(address(job.events_url));
  const ended = new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    events.addEventListener("progress", (event) => onProgress(JSON.parse(event.data)));
    events.addEventListener("end", () => resolve(true));
    events.addEventListener("error", () => resolve(false));
  });
  return ended.finally(() => events.close());
}

/**
 * @param {Job} job
 * @param {AbortSignal} superseded
 * @returns {Promise<boolean>} False if the server came back without the job.
 */
async function follow(job, superseded) {
  const givenUp = new AbortController();
  const signal = AbortSignal.any([superseded, givenUp.signal]);
  const onProgress = showProgress(() => {
    send(address(`/jobs/${job.id}/cancel`), { method: "POST" }).catch(() => {
      givenUp.abort(new Error("Cancelled. The server cannot be reached, so there is no answer."));
    });
  });
  while (!(await listen(job, onProgress, signal))) {
    showInterruption();
    await sleep(RETRY_MILLISECONDS);
    try {
      await persist(() => get(`/jobs/${job.id}`), signal);
    } catch (error) {
      if (error instanceof Refusal && error.problem.status === 404) return false;
      throw error;
    }
  }
  return true;
}

/**
 * The job is kept for downloads and slices until `signal` aborts or the page closes. Then it is
 * deleted, so that nothing piles up on the server.
 * @param {Request} request
 * @param {Options} options
 * @param {AbortSignal} signal
 * @returns {Promise<string>} The path of its result.
 */
export async function solveAsJob(request, options, signal) {
  // Never aborted: the server might have taken the job, and only its reply says which to delete.
  /** @type {Job} */
  const job = await (await post("/jobs", request, options)).json();
  const forget = () => {
    removeEventListener("pagehide", forget);
    signal.removeEventListener("abort", forget);
    const url = address(`/jobs/${job.id}`);
    persist(() => send(url, { method: "DELETE", keepalive: true })).catch(() => {});
  };
  addEventListener("pagehide", forget);
  signal.addEventListener("abort", forget);
  try {
    signal.throwIfAborted();
    if (await follow(job, signal)) return job.result_url;
  } catch (error) {
    forget();
    throw error;
  }
  forget();
  return solveAsJob(request, options, signal);
}
