// Replies in typed arrays, which pass quickly between threads.

import { memberFinder, spaceOf } from "./space.js";

/** @import { Answer, Label, ModelSummary, Schemas } from "../base/types.js" */
/** @import { Space } from "./space.js" */

/**
 * @typedef {object} Model
 * @property {ModelSummary} summary Without its labels.
 * @property {string} [own] The measure that is the whole objective, and so repeats the values.
 * @property {Space} [states] Where they are every combination of some variables' values.
 */

/**
 * A member that varies by stage holds the stages one after another.
 * @typedef {object} Solution
 * @property {Omit<Answer, "values" | "policy"> & { regret_bound?: number | null }} answer Its small members.
 * @property {Space} states
 * @property {Space} actions
 * @property {number} residue What rewards that cancel but for rounding may add up to.
 * @property {Float64Array} values By stage.
 * @property {Int32Array} policy By stage: indices of actions, or NO_ACTION.
 * @property {{ first: number, count: number }} [stages] A stopped run has only the last ones.
 * @property {Record<string, Float64Array>} amounts Further numbers for each state, by member.
 * @property {Float64Array} [q] By state and action, and perhaps first by stage; NaN where that is
 *   not available.
 * @property {Float64Array} [chances] By stage, state and action, where the policy draws.
 * @property {{ ends: Uint32Array, actions: Int32Array }} [ties] Each state's best actions, at the
 *   first stage.
 */

export const NO_ACTION = -1;
export const MEASURE = "measures.";
const AMOUNTS = ["gain", "regret", "stationary", "occupancy", "distribution_by_stage"];
const SMALL_LISTS = ["history", "ignored_columns", "suspect_states", "shadow_prices"];
/** The members whose units are not those of the error bound have bounds of their own. */
const BOUNDS = {
  regret: "regret_bound",
  stationary: "stationary_bound",
  occupancy: "occupancy_bound",
  distribution_by_stage: "distribution_bound",
};
/** Under a temperature every action has some chance, so only the likely ones are shown. */
export const LEAST_LOGIT_CHANCE = 0.05;
const MOST_NOISY_STEPS = 1e4;
const LEAST_SHOWN_CHANCE = 1e-6;

/**
 * Parses a reply. An integer label too long for a double becomes a string, which the API takes as
 * the same label.
 * @param {string} json
 */
export function parseReply(json) {
  if (!/[[,:]-?\d{16,}[,\]}]/.test(json)) return JSON.parse(json);
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepDigits = (key, value, context) =>
    /^-?\d{16,}$/.test(context?.source ?? "") && key !== "error_bound" ? context?.source : value;
  return JSON.parse(json, keepDigits);
}

/** @param {unknown[]} lists Numbers, perhaps nested, with infinities as strings. */
function toNumbers(lists) {
  const values = Array.isArray(lists[0]) ? lists.flat(2) : lists;
  const numbers = new Float64Array(values.length);
  for (let i = 0; i < values.length; i++) numbers[i] = Number(values[i] ?? NaN);
  return numbers;
}

/**
 * @param {ModelSummary} reply
 * @returns {Model}
 */
export function toModel({ states, state_variables: variables, ...summary }) {
  delete summary.actions;
  const counted = Object.keys(summary.own_weights ?? {});
  const own = counted.length === 1 ? counted[0] : undefined;
  if (states || !variables) return { summary, own };
  return { summary, own, states: spaceOf("state", summary.n_states, undefined, variables) };
}

/**
 * @param {(Label | null)[]} labels
 * @param {(label: Label) => number} find
 */
function toActions(labels, find) {
  const actions = new Int32Array(labels.length);
  labels.forEach((label, i) => (actions[i] = label === null ? NO_ACTION : find(label)));
  return actions;
}

/**
 * Where a state draws its action, the pictures show the likeliest.
 * @param {Int32Array} policy
 * @param {Float64Array} chances
 * @param {number} width
 */
function fillLikeliest(policy, chances, width) {
  for (let i = 0; i < policy.length && (i + 1) * width <= chances.length; i++) {
    let most = 0;
    for (let action = 0; action < width; action++) {
      if (chances[i * width + action] > most)
        [most, policy[i]] = [chances[i * width + action], action];
    }
  }
}

/**
 * @param {Answer & Partial<Schemas["Evaluation"]>} reply
 * @param {Pick<ModelSummary, "n_actions" | "reward_noise">} summary
 * @returns {Solution}
 */
export function toSolution(reply, { n_actions: actionCount, reward_noise: noise = 0 }) {
  const count = reply.values.length;
  const actions = spaceOf("action", actionCount, reply.actions, reply.action_variables);
  const find = memberFinder(actions);
  /** @type {Record<string, unknown>} */
  const members = reply;
  /** @param {string} key */
  const numbers = (key) => (Array.isArray(members[key]) ? toNumbers(members[key]) : undefined);

  const byStage = reply.policy_by_stage?.length ? reply.policy_by_stage : undefined;
  const policy = toActions(byStage?.flat() ?? reply.policy ?? Array(count).fill(null), find);
  const chances = numbers("policy_probabilities_by_stage") ?? numbers("policy_probabilities");
  if (chances) fillLikeliest(policy, chances, actionCount);
  // Until a run has converged, its bound tells no action from another.
  const best = reply.converged && !chances ? reply.optimal_actions : undefined;
  let end = 0;
  /** @type {Solution["amounts"]} */
  const amounts = {};
  for (const key of AMOUNTS) if (key in members) amounts[key] = numbers(key) ?? new Float64Array();
  for (const [name, list] of Object.entries(members.measures ?? {}))
    amounts[MEASURE + name] = toNumbers(list);

  const isSmall = (/** @type {[string, unknown]} */ [key, value]) =>
    key !== "measures" && (!Array.isArray(value) || SMALL_LISTS.includes(key));
  return {
    answer: /** @type {Answer} */ (Object.fromEntries(Object.entries(reply).filter(isSmall))),
    states: spaceOf("state", count, reply.states, reply.state_variables),
    actions,
    residue: noise * (reply.horizon ?? Math.min(1 / (1 - (reply.gamma ?? 1)), MOST_NOISY_STEPS)),
    values: numbers("values_by_stage") ?? toNumbers(reply.values),
    policy,
    stages: byStage && { first: Number(reply.horizon) - byStage.length, count: byStage.length },
    amounts,
    q: numbers("q_values_by_stage") ?? numbers("q_values"),
    chances,
    ties: best && {
      ends: Uint32Array.from(best, ({ length }) => (end += length)),
      actions: toActions(best.flat(), find),
    },
  };
}

/**
 * The part of a member that is about one stage; all NaN if the answer does not have it.
 * @param {Solution} solution
 * @param {Float64Array} numbers
 * @param {number} stage From the first that was solved.
 */
export function atStage({ states: { count } }, numbers, stage) {
  const part = numbers.subarray(stage * count, (stage + 1) * count);
  return part.length === count ? part : new Float64Array(count).fill(NaN);
}

/**
 * @param {Solution} solution
 * @param {number} state
 * @param {number} stage
 */
export function actionAt({ policy, states }, state, stage) {
  return policy[stage * states.count + state] ?? policy[state];
}

/**
 * @param {Solution} solution
 * @param {"q" | "chances"} member
 * @param {number} state
 * @param {number} stage
 * @returns {Float64Array | undefined} A number for each action, if the answer has them.
 */
export function rowAt(solution, member, state, stage) {
  const { [member]: numbers, states, actions } = solution;
  const first = (stage * states.count + state) * actions.count;
  return numbers && first < numbers.length
    ? numbers.subarray(first, first + actions.count)
    : undefined;
}

/**
 * @param {Solution} solution
 * @param {number} state
 * @param {number} stage
 * @returns {Float64Array | undefined} The chance of each action, where the policy draws.
 */
export function chancesAt(solution, state, stage) {
  return rowAt(solution, "chances", state, stage);
}

/**
 * The server names those of the first stage. Later ones follow from Q by its rule: each Q-value may
 * be off by the bound, and by the rounding of numbers of its size.
 * @param {Solution} solution
 * @param {number} state
 * @param {number} stage
 */
function bestActions(solution, state, stage) {
  const { ties } = solution;
  if (!ties) return [];
  if (stage === 0) return [...ties.actions.subarray(ties.ends[state - 1] ?? 0, ties.ends[state])];
  const q = rowAt(solution, "q", state, stage) ?? [];
  const best = q[actionAt(solution, state, stage)];
  const doubt = Number.isFinite(best)
    ? 2 * noiseOf(solution) + 8 * Number.EPSILON * Math.abs(best)
    : 0;
  return [...q.keys()].filter((other) => q[other] === best || Math.abs(q[other] - best) <= doubt);
}

/**
 * The policy's action, and then the others that are as good or that it may draw.
 * @param {Solution} solution
 * @param {number} state
 * @param {number} stage
 */
export function choicesAt(solution, state, stage) {
  const action = actionAt(solution, state, stage);
  if (action === NO_ACTION) return [];
  const chances = chancesAt(solution, state, stage);
  const least = solution.answer.temperature ? LEAST_LOGIT_CHANCE : LEAST_SHOWN_CHANCE;
  const others = chances
    ? [...chances.keys()]
        .filter((other) => chances[other] >= least)
        .sort((a, b) => chances[b] - chances[a])
    : bestActions(solution, state, stage);
  return [action, ...others.filter((other) => other !== action)];
}

/**
 * A number this near to 0 cannot be told from it.
 * @param {Solution} solution
 * @param {string} member
 */
export function noiseOf({ answer, residue }, member = "values") {
  if (member.startsWith(MEASURE)) return answer.measure_bounds?.[member.slice(MEASURE.length)] ?? 0;
  if (Object.hasOwn(BOUNDS, member)) return Reflect.get(answer, Reflect.get(BOUNDS, member)) ?? 0;
  return residue + (answer.converged ? (answer.error_bound ?? 0) : 0);
}

/**
 * Known only where the answer has Q-values. A stage that has none is taken to be like the first.
 * @param {Solution} solution
 * @param {number} state
 */
export function availableActions(solution, state, stage = 0) {
  const row = rowAt(solution, "q", state, stage) ?? rowAt(solution, "q", state, 0) ?? [];
  return [...row.keys()].filter((action) => !Number.isNaN(row[action]));
}
