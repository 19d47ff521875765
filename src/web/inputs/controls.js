// The controls for options.

import { byId } from "../base/dom.js";
import { offerChoices, onCommit, showValue } from "../base/fields.js";
import { ALGORITHM_NAMES } from "../base/format.js";
import {
  USUAL_GAMMA,
  criterionOf,
  isOffered,
  withCriterion,
  withOfferedAlgorithm,
} from "../request/criterion.js";
import { readOption, withOptions } from "../request/options.js";
import { settingsOf } from "../request/settings.js";
import { change, current } from "../request/work.js";
import { resultFor } from "../views/scene.js";

/** @import { Algorithm, Options } from "../base/types.js" */
/** @import { Request } from "../request/request.js" */

const criterion = byId("criterion", HTMLSelectElement);
const objective = byId("objective", HTMLSelectElement);
const algorithm = byId("algorithm", HTMLSelectElement);
const horizon = byId("horizon", HTMLInputElement);
const gamma = byId("gamma", HTMLInputElement);
const slider = byId("gamma-slider", HTMLInputElement);

/** @param {Request} request */
function settings(request) {
  return settingsOf(request, resultFor(request));
}

/** @param {Request} request */
export function showOptions(request) {
  const setting = settings(request);
  criterion.value = criterionOf(setting);
  objective.value = String(setting("objective") ?? "maximize").toLowerCase();
  const chosen = String(setting("algorithm") ?? "auto").toLowerCase();
  const offered = Object.entries(ALGORITHM_NAMES).filter(
    ([name]) => name === chosen || isOffered(/** @type {Algorithm} */ (name), setting),
  );
  offerChoices(algorithm, offered);
  algorithm.value = chosen;
  showValue(horizon, setting("horizon"));
  showValue(gamma, setting("gamma") ?? (setting("horizon") ? 1 : ""));
  slider.value = gamma.value || String(USUAL_GAMMA);
  byId("gamma-field").hidden = criterion.value === "average" || criterion.value === "reach";
  byId("horizon-field").hidden = !setting("horizon");
  // A property sets these itself.
  const isAsked = Boolean(readOption(request, "property"));
  for (const control of [criterion, objective, horizon, gamma, slider]) control.disabled = isAsked;
}

/**
 * @param {Options} options
 * @param {string} [source]
 */
function set(options, source) {
  const request = withOptions(current(), options);
  change(withOfferedAlgorithm(request, settings(request)), source);
}

/**
 * @param {number} value
 * @param {string} [source]
 */
function setGamma(value, source) {
  // Gamma decides between these two criteria, and stands in place of a rate.
  const isNamed = ["discounted", "total"].includes(String(readOption(current(), "criterion")));
  const hasRate = Boolean(readOption(current(), "discount_rate"));
  set(
    { gamma: value, ...(isNamed && { criterion: null }), ...(hasRate && { discount_rate: null }) },
    source,
  );
}

criterion.addEventListener("change", () => {
  change(withCriterion(current(), settings(current()), criterion.value));
});
objective.addEventListener("change", () => set({ objective: objective.value }));
algorithm.addEventListener("change", () => set({ algorithm: algorithm.value }));
slider.addEventListener("input", () => setGamma(slider.valueAsNumber, "gamma"));
onCommit(gamma, () => setGamma(gamma.valueAsNumber));
onCommit(horizon, () => set({ horizon: horizon.valueAsNumber }));
