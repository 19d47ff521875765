// Changing the criterion, and the algorithms that go with each.

import { readList, readOption, withOptions, withWritten, written } from "./options.js";

/** @import { Algorithm } from "../base/types.js" */
/** @import { Request } from "./request.js" */
/** @typedef {(key: string) => unknown} Settings Gives the value that an option has in effect. */

export const USUAL_GAMMA = 0.95;
export const USUAL_HORIZON = 10;
const KEYS = [
  "criterion",
  "gamma",
  "discount_rate",
  "horizon",
  "final_values",
  "algorithm",
  "include",
];
/** What `include` takes under some criteria only. */
const FLOWS = ["stationary", "occupancy", "distribution_by_stage"];

/**
 * Total reward counts as discounted, with a gamma of 1.
 * @param {Settings} setting
 */
export function criterionOf(setting) {
  const named = setting("criterion");
  if (named === "average" || named === "reach") return named;
  return setting("horizon") ? "finite_horizon" : "discounted";
}

/**
 * The table of docs/criteria.md.
 * @param {Algorithm} algorithm
 * @param {Settings} setting
 */
export function isOffered(algorithm, setting) {
  const criterion = criterionOf(setting);
  if (algorithm === "auto") return true;
  if (algorithm === "policy_iteration") return !setting("horizon");
  const isDiscounted = criterion === "discounted" && Number(setting("gamma") ?? 0) < 1;
  const isTextbook = algorithm === "value_iteration" || algorithm === "q_iteration";
  if (["temperature", "nature", "l1_radius", "confidence"].some((key) => setting(key))) {
    return isTextbook && (isDiscounted || Boolean(setting("horizon")));
  }
  if (isDiscounted) return algorithm !== "q_learning" || !setting("constraints");
  const mustArrive = criterion === "discounted" && (setting("goal") || setting("property"));
  return isTextbook && criterion !== "average" && !mustArrive;
}

/**
 * @param {Request} request
 * @param {Settings} setting
 */
export function withOfferedAlgorithm(request, setting) {
  const algorithm = /** @type {Algorithm} */ (readOption(request, "algorithm") ?? "auto");
  return isOffered(algorithm, setting) ? request : withOptions(request, { algorithm: null });
}

/**
 * The options of the criterion that is left are shelved, and come back with it as they were.
 * @param {Request} request
 * @param {Settings} setting
 * @param {string} criterion
 * @returns {Request}
 */
export function withCriterion(request, setting, criterion) {
  const left = Object.fromEntries(KEYS.map((key) => [key, written(request, key)]));
  const shelved = request.shelf[criterion];
  let next = { ...request, shelf: { ...request.shelf, [criterionOf(setting)]: left } };
  if (shelved) return KEYS.reduce((sum, key) => withWritten(sum, key, shelved[key]), next);

  const isAverage = criterion === "average";
  const horizon = criterion === "finite_horizon" ? USUAL_HORIZON : null;
  const gamma = isAverage ? null : (setting("gamma") ?? USUAL_GAMMA);
  const options = { criterion: isAverage ? criterion : null, horizon, final_values: null };
  next = withOptions(next, options);
  const names = readList(request, "include");
  const kept = names.filter((name) => !FLOWS.includes(String(name)));
  if (kept.length < names.length) next = withOptions(next, { include: kept.length ? kept : null });
  if (isAverage) next = withOptions(next, { gamma, discount_rate: null });
  else if (!setting("gamma")) next = withOptions(next, { gamma });
  return withOfferedAlgorithm(next, (key) =>
    key === "gamma" ? gamma : KEYS.includes(key) ? readOption(next, key) : setting(key),
  );
}
