// What a picture can show: each layer is a number for every state and stage.

import { actionName, amountName, wordsFor } from "../answer/names.js";
import { NO_ACTION, actionAt, chancesAt, choicesAt, noiseOf } from "../answer/solution.js";
import { isNumeric, labelText, positionOf, valueAt } from "../answer/space.js";
import { MOST_CATEGORIES } from "../base/heat.js";

/** @import { Solution } from "../answer/solution.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @typedef {object} Layer
 * @property {string} key
 * @property {string} name
 * @property {(state: number, stage: number) => number} at NaN where there is none.
 * @property {(state: number, stage: number) => number[]} [others] Those of equally good actions.
 * @property {{ count: number, name: (index: number) => string }} [categories] What `at` indexes.
 * @property {number} noise
 */

const MOST_CHANCE_LAYERS = 12;

/**
 * One for each action variable, and where the policy draws, for the chance of each action.
 * @param {Scene} scene
 * @param {Solution} solution
 * @returns {Layer[]}
 */
export function policyLayers(scene, solution) {
  const { actions, chances } = solution;
  const layers = actions.variables.map((variable, index) => {
    const isAmount = variable.size > MOST_CATEGORIES && isNumeric(variable);
    /** @param {number} action */
    const show = (action) => {
      const position = action === NO_ACTION ? NaN : positionOf(actions, action, index);
      return isAmount ? Number(valueAt(variable, position)) : position;
    };
    /** @param {number} position */
    const name = (position) =>
      actions.kind === "labels"
        ? actionName(scene, position)
        : labelText(valueAt(variable, position));
    return /** @type {Layer} */ ({
      key: `action ${index}`,
      name: variable.name,
      at: (state, stage) => show(actionAt(solution, state, stage)),
      others(state, stage) {
        const [chosen, ...rest] = choicesAt(solution, state, stage).map(show);
        return rest.filter((other) => other !== chosen);
      },
      categories: isAmount ? undefined : { count: variable.size, name },
      noise: 0,
    });
  });
  for (let action = 0; chances && action < Math.min(actions.count, MOST_CHANCE_LAYERS); action++) {
    layers.push({
      key: `chance ${action}`,
      name: `Chance of ${actionName(scene, action)}`,
      at: (state, stage) => chancesAt(solution, state, stage)?.[action] ?? NaN,
      noise: 0,
    });
  }
  return layers;
}

/**
 * @param {Solution} solution
 * @returns {Layer[]} The values, then each further amount.
 */
export function valueLayers(solution) {
  const { values, amounts, states } = solution;
  return Object.entries({ values, ...amounts }).map(([key, numbers]) => ({
    key,
    name: key === "values" ? wordsFor(solution).value : amountName(solution, key),
    at: (state, stage) => numbers[stage * states.count + state] ?? NaN,
    noise: noiseOf(solution, key),
  }));
}
