// From a request to all that the views show: describe the model, then solve it.

import { inBackground } from "../answer/background.js";
import { sliceOption } from "../answer/slice.js";
import { entriesOf } from "../request/measures.js";
import { readList } from "../request/options.js";
import { sizeOf } from "../request/request.js";
import { sliceFor } from "../views/scene.js";
import { get, isAbout, post } from "./api.js";
import { solveAsJob } from "./jobs.js";

/** @import { Model, Solution } from "../answer/solution.js" */
/** @import { Options } from "../base/types.js" */
/** @import { Request } from "../request/request.js" */

/**
 * @typedef {object} Result
 * @property {Request} request
 * @property {Model} model
 * @property {Solution} solution
 * @property {(type: string) => Promise<Blob>} download The whole answer.
 * @property {import("../answer/slice.js").Slice} [slice] Where the solution is only that of the answer.
 * @property {(at: Options, signal: AbortSignal) => Promise<Solution>} [fetchSlice]
 */

/** @typedef {(options: Options, init: { accept?: string, signal?: AbortSignal }) => Promise<Response>} Fetch */

const MOST_DRAWN_TRANSITIONS = 5000;
const MOST_QUICK_STATES = 2e5;
const MOST_QUICK_BYTES = 2e7;
/** Of Q-values, or of values by stage: about 40 MB of JSON. */
const MOST_EXTRA_NUMBERS = 2e6;
/** Beyond this, Q at every stage would slow the redraws as a parameter moves. */
const MOST_Q_VALUES_BY_STAGE = 5e5;
/** A larger model of formulas is solved without being written out, which Q-values would need. */
const MOST_TRANSITIONS_FOR_Q = 2e7;
/** Counting each stage. A larger answer is fetched a slice at a time, if it has slices. */
const MOST_WHOLE_STATES = 2.5e5;
const PATIENCE_MILLISECONDS = 1000;
/** They leave a description as it is. `start` does not: it makes further columns into measures. */
const SOLVER_KEYS = ["gamma", "criterion", "objective", "algorithm", "track"];

/** @type {{ parts: Request["parts"], query: string, model: Model } | undefined} */
let described;

/**
 * The last description is kept, so that a large file is sent only once for each change of gamma.
 * @param {Request} request
 * @param {AbortSignal} signal
 */
export async function describe(request, signal) {
  const { parts } = request;
  const shaping = Object.entries(request.query).filter(([key]) => !SOLVER_KEYS.includes(key));
  const query = JSON.stringify(shaping);
  if (described?.parts === parts && described.query === query) return described.model;
  const reply = await post(
    "/validate",
    request,
    { list_up_to: MOST_DRAWN_TRANSITIONS },
    { signal },
  );
  described = { parts, query, model: await inBackground("describe", await reply.blob()) };
  return described.model;
}

/**
 * What the views can show, where it fits, besides what the request asks for.
 * @param {Request} request
 * @param {Model} model
 */
export function included(request, { summary }) {
  const { n_states: states, n_actions: actions, n_transitions: transitions } = summary;
  const hasQ = states * actions <= MOST_EXTRA_NUMBERS && transitions <= MOST_TRANSITIONS_FOR_Q;
  const stages = summary.horizon ?? 1;
  const hasTies = hasQ && entriesOf(request, "constraints").size === 0;
  const hasLaterQ = hasTies && stages > 1 && stages * states * actions <= MOST_Q_VALUES_BY_STAGE;
  const names = [
    ...readList(request, "include"),
    ...(hasQ ? ["q_values"] : []),
    ...(hasTies ? ["optimal_actions"] : []),
    ...(hasLaterQ ? ["q_values_by_stage"] : []),
    ...(stages > 1 && stages * states <= MOST_EXTRA_NUMBERS ? ["values_by_stage"] : []),
  ];
  return [...new Set(names)];
}

/**
 * @param {Response} reply
 * @param {Model} model
 */
export async function readSolution(reply, { summary: { n_actions, reward_noise } }) {
  return inBackground("parse", { reply: await reply.blob(), summary: { n_actions, reward_noise } });
}

/**
 * Asks /solve, which is quickest and stores nothing.
 * @param {Fetch} fetchAnswer
 * @param {AbortSignal} signal
 * @returns {Promise<Response | undefined>} Undefined if it takes long.
 */
async function tryQuickly(fetchAnswer, signal) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MILLISECONDS);
  try {
    return await fetchAnswer({}, { signal: AbortSignal.any([signal, patience.signal]) });
  } catch (error) {
    if (signal.aborted || !patience.signal.aborted) throw error;
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {Request} request
 * @param {Model} model
 */
function firstSlice(request, { states, summary }) {
  if (!states || states.variables.length < 2) return undefined;
  // Two variables make one picture, of which a slice is only a sample: that saves no stage.
  const stages = states.variables.length > 2 ? (summary.horizon ?? 1) : 1;
  return states.count * stages > MOST_WHOLE_STATES ? sliceFor(request, states, false) : undefined;
}

/**
 * @param {Request} request
 * @param {Model} model
 * @param {Options} options
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
async function solveWith(request, model, options, signal) {
  const slice = firstSlice(request, model);
  const at = slice && model.states && sliceOption(model.states, slice);
  const isSlow = model.summary.n_states > MOST_QUICK_STATES || sizeOf(request) > MOST_QUICK_BYTES;
  /** @type {Fetch} */
  let fetchAnswer = (more, init) => post("/solve", request, { ...options, ...more }, init);
  let reply = isSlow || at ? undefined : await tryQuickly(fetchAnswer, signal);
  if (!reply) {
    const path = await solveAsJob(request, options, signal);
    fetchAnswer = (more, { accept = "*/*", signal }) =>
      get(path, more, { headers: { accept }, signal });
    reply = await fetchAnswer(at ? { at } : {}, { signal });
  }
  return {
    request,
    model,
    slice,
    solution: await readSolution(reply, model),
    download: async (accept) => (await fetchAnswer({}, { accept })).blob(),
    fetchSlice:
      at && (async (at, signal) => readSolution(await fetchAnswer({ at }, { signal }), model)),
  };
}

/**
 * @param {Request} request
 * @param {Model} model
 * @param {AbortSignal} signal
 */
export async function solve(request, model, signal) {
  try {
    return await solveWith(request, model, { include: included(request, model) }, signal);
  } catch (error) {
    // What the page adds for its own views must never be why a request is refused.
    if (!isAbout(error, "include")) throw error;
    return solveWith(request, model, {}, signal);
  }
}
