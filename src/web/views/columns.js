// The columns of the table.

import { actionName, amountName, choiceText, stateText, wordsFor } from "../answer/names.js";
import {
  NO_ACTION,
  actionAt,
  atStage,
  availableActions,
  choicesAt,
  noiseOf,
  rowAt,
} from "../answer/solution.js";
import { labelText, positionOf, valueAt } from "../answer/space.js";
import { html } from "../base/dom.js";
import { formatProved } from "../base/format.js";
import { changeScene } from "./scene.js";

/** @import { Solution } from "../answer/solution.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(state: number) => number} key What it sorts by.
 * @property {(state: number) => HTMLTableCellElement} cell
 * @property {boolean} [isText]
 */

export const MOST_Q_COLUMNS = 200;

/**
 * @param {string} heading
 * @param {(state: number) => number} key
 * @param {number} noise
 * @param {(state: number) => boolean} [isChosen]
 * @returns {Column}
 */
function numberColumn(heading, key, noise, isChosen) {
  /** @param {number} state */
  function cell(state) {
    const value = key(state);
    const title = Number.isNaN(value) ? "Not available" : String(value);
    return html(
      "td",
      { class: isChosen?.(state) ? "chosen" : undefined, title },
      formatProved(value, noise),
    );
  }
  return { heading, key, cell };
}

/**
 * @param {string} heading
 * @param {Column["key"]} key
 * @param {(state: number) => string} text
 * @param {"th" | "td"} tag
 * @returns {Column}
 */
function textColumn(heading, key, text, tag = "td") {
  /** @param {number} state */
  const cell = (state) => html(tag, { class: "text", title: text(state) }, text(state));
  return { heading, key, cell, isText: true };
}

/** @param {Scene} scene */
function stateColumns({ solution: { states } }) {
  return states.variables.map((variable, index) => {
    const key = (/** @type {number} */ state) => positionOf(states, state, index);
    const heading = states.kind === "labels" ? "State" : variable.name;
    return textColumn(heading, key, (state) => labelText(valueAt(variable, key(state))), "th");
  });
}

/**
 * @param {Scene} scene
 * @param {Solution} solution
 * @param {string} heading
 */
function actionColumn({ model, stage }, solution, heading) {
  /** @param {number} state */
  const key = (state) =>
    actionAt(solution, state, stage) === NO_ACTION ? NaN : actionAt(solution, state, stage);
  return textColumn(heading, key, (state) => choiceText({ model, solution }, state, stage));
}

/**
 * @param {Scene} scene
 * @param {Solution} solution
 * @param {string} member
 * @param {string} heading
 */
function amountColumn({ stage }, solution, member, heading) {
  const numbers = atStage(solution, solution.amounts[member] ?? solution.values, stage);
  return numberColumn(heading, (state) => numbers[state], noiseOf(solution, member));
}

/**
 * @param {Scene} scene
 * @param {Map<number, number>} edits
 * @returns {Column}
 */
function editedColumn(scene, edits) {
  const { solution } = scene.result;
  const key = (/** @type {number} */ state) => edits.get(state) ?? solution.policy[state];
  /** @param {number} state */
  function cell(state) {
    const actions = availableActions(solution, state);
    if (actions.length < 2) return html("td", { class: "text" }, actionName(scene, key(state)));
    const label = `Your action where ${stateText(solution.states, state)}`;
    const select = html("select", {
      "aria-label": label,
      class: edits.has(state) ? "edited" : undefined,
    });
    for (const action of actions) select.add(new Option(actionName(scene, action), String(action)));
    select.value = String(key(state));
    select.addEventListener("change", () => {
      changeScene({ edits: new Map(edits).set(state, Number(select.value)), rule: undefined });
    });
    return html("td", { class: "text" }, select);
  }
  return { heading: "Your action", key, cell, isText: true };
}

/** @param {Scene} scene */
function ruleColumns(scene) {
  const { rule, edits, solution } = scene;
  const columns = edits ? [editedColumn(scene, edits)] : [];
  if (!rule) return columns;
  const { value, gain } = wordsFor(solution);
  const [member, name] = rule.amounts.gain ? ["gain", gain] : ["values", value];
  if (!edits) columns.push(actionColumn(scene, rule, "Your action"));
  columns.push(amountColumn(scene, rule, member, `Your ${name.toLowerCase()}`));
  return [...columns, amountColumn(scene, rule, "regret", "Regret")];
}

/** @param {Scene} scene */
function qColumns(scene) {
  const { solution, stage } = scene;
  const { actions } = solution;
  if (!rowAt(solution, "q", 0, stage)) return [];
  return Array.from({ length: Math.min(actions.count, MOST_Q_COLUMNS) }, (_, action) =>
    numberColumn(
      `Q(${actionName(scene, action).replace(/^\((.*)\)$/, "$1")})`,
      (state) => Number(rowAt(solution, "q", state, stage)?.[action]),
      noiseOf(solution),
      (state) => choicesAt(solution, state, stage).includes(action),
    ),
  );
}

/**
 * @param {Scene} scene
 * @returns {Column[]}
 */
export function columnsOf(scene) {
  const { solution } = scene;
  const { variables, kind } = solution.actions;
  const stems = new Set(variables.map(({ name }) => name.replace(/\[\d+\]$/, "")));
  const heading = kind === "variables" ? [...stems].join(", ") : "Action";
  return [
    ...stateColumns(scene),
    actionColumn(scene, solution, heading),
    amountColumn(scene, solution, "values", wordsFor(solution).value),
    ...Object.keys(solution.amounts).map((key) =>
      amountColumn(scene, solution, key, amountName(solution, key)),
    ),
    ...ruleColumns(scene),
    ...qColumns(scene),
  ];
}
