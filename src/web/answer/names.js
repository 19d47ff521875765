// What the views call things, which depends on the model and on whether it has costs.

import { formatPercent } from "../base/format.js";
import { MEASURE, NO_ACTION, chancesAt, choicesAt } from "./solution.js";
import { labelText, nameOf, positionOf, valueAt } from "./space.js";

/** @import { Result } from "../server/solver.js" */
/** @import { Solution } from "./solution.js" */
/** @import { Space } from "./space.js" */

/** A grid's actions are numbered, but read better so. */
export const HEADINGS = ["left", "down", "right", "up"];
const MOST_NAMED_CHOICES = 6;

/** @param {Solution} solution */
export function wordsFor({ answer: { objective, criterion } }) {
  const isCost = objective === "minimize";
  const value = isCost ? "Cost" : "Value";
  return {
    isCost,
    value:
      { reach: "Chance", average: `Relative ${value.toLowerCase()}` }[String(criterion)] ?? value,
    gain: isCost ? "Average cost" : "Gain",
    total:
      criterion === "average"
        ? `Average ${isCost ? "cost" : "reward"}`
        : isCost
          ? "Total cost"
          : "Return",
  };
}

/**
 * @param {Solution} solution
 * @param {string} key Of one of its amounts.
 */
export function amountName(solution, key) {
  const names = {
    gain: wordsFor(solution).gain,
    regret: "Regret",
    stationary: "Long-run share",
    occupancy: "Discounted visits",
    distribution_by_stage: "Share at the stage",
  };
  return key.startsWith(MEASURE) ? key.slice(MEASURE.length) : names[/** @type {"gain"} */ (key)];
}

/**
 * @param {Pick<Result, "model" | "solution">} result
 * @param {number} action
 */
export function actionName({ model, solution }, action) {
  if (action === NO_ACTION) return "–";
  return model.summary.form === "grid" ? HEADINGS[action] : nameOf(solution.actions, action);
}

/**
 * Such as "wait or cut", or for a policy that draws, "wait 70%, cut 30%".
 * @param {Pick<Result, "model" | "solution">} result
 * @param {number} state
 * @param {number} stage
 */
export function choiceText(result, state, stage) {
  const choices = choicesAt(result.solution, state, stage);
  const all = chancesAt(result.solution, state, stage);
  const chances = choices.length > 1 || Number(all?.[choices[0]]) < 0.9995 ? all : undefined;
  const names = choices.slice(0, MOST_NAMED_CHOICES).map((action) => {
    const name = actionName(result, action);
    return chances ? `${name} (${formatPercent(chances[action])})` : name;
  });
  if (choices.length > names.length) names.push(`${choices.length - names.length} more`);
  return names.join(chances ? ", " : " or ") || "–";
}

/**
 * With the names of its variables, where it has any.
 * @param {Space} states
 * @param {number} state
 */
export function stateText(states, state) {
  if (states.kind !== "variables") return `state ${nameOf(states, state)}`;
  const entries = states.variables.map(
    (variable, i) =>
      `${variable.name} = ${labelText(valueAt(variable, positionOf(states, state, i)))}`,
  );
  return entries.join(", ");
}
