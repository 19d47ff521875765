// From a request to all that the views show: describe the model, then solve it.

import { Refusal, post } from "./api.js";
import { inBackground } from "./background.js";
import { solveAsJob } from "./jobs.js";
import { parseReply } from "./solution.js";
import { jsonText, readOption, withOptions } from "./source.js";

/** @import { ModelSummary, Options } from "./types.js" */
/** @import { Solution } from "./solution.js" */
/** @import { Source } from "./source.js" */

/**
 * What stays known of a model while only its options change.
 * @typedef {{ summary: ModelSummary, isSlow: boolean }} Model
 */

/** @typedef {{ source: Source, model: Model, solution: Solution, reply: Blob }} Result */

export const USUAL_GAMMA = 0.95;
const MOST_DRAWN_TRANSITIONS = 5000;
const MOST_QUICK_TRANSITIONS = 1e6;
/** About 200 MB of JSON; a browser's strings end at 512 MB. */
const MOST_Q_VALUES = 1e7;
const PATIENCE_MILLISECONDS = 1000;

/**
 * @param {Source} source
 * @param {AbortSignal} signal
 * @returns {Promise<Model>}
 */
export async function describe(source, signal) {
  const response = await post("/validate", source, { list_up_to: MOST_DRAWN_TRANSITIONS }, signal);
  /** @type {ModelSummary} */
  const summary = parseReply(await response.text());
  return { summary, isSlow: summary.n_transitions > MOST_QUICK_TRANSITIONS };
}

/**
 * Q-values for the table where they fit, besides what the request asks for.
 * @param {Source} source
 * @param {ModelSummary} summary
 * @returns {Options}
 */
function extras(source, summary) {
  if (summary.n_states * summary.n_actions > MOST_Q_VALUES) return {};
  return { include: [...new Set([readOption(source, "include") ?? [], "q_values"].flat())] };
}

/**
 * Asks /solve, which is quickest and stores nothing. If that takes long it starts again as a job.
 * @param {Source} source
 * @param {Model} model
 * @param {AbortSignal} signal
 */
async function fetchAnswer(source, model, signal) {
  const options = extras(source, model.summary);
  if (model.isSlow) return solveAsJob(source, options, signal);
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MILLISECONDS);
  try {
    const response = await post(
      "/solve",
      source,
      options,
      AbortSignal.any([signal, patience.signal]),
    );
    clearTimeout(timer);
    return await response.blob();
  } catch (error) {
    if (signal.aborted || !patience.signal.aborted) throw error;
    return solveAsJob(source, options, signal);
  }
}

/**
 * @param {Source} source
 * @param {Model} model
 * @param {AbortSignal} signal
 * @returns {Promise<Result>} Its source has a gamma added, if a file came without one.
 */
export async function solve(source, model, signal) {
  try {
    const reply = await fetchAnswer(source, model, signal);
    return { source, model, reply, solution: await inBackground("parse", reply) };
  } catch (error) {
    const isAboutGamma = error instanceof Refusal && error.problem.pointer === "/gamma";
    if (!isAboutGamma || jsonText(source) !== undefined || source.query.gamma) throw error;
    return solve(withOptions(source, { gamma: USUAL_GAMMA }), model, signal);
  }
}
