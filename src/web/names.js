// What the views call an action: a grid's are numbered, but read better as headings.

import { NO_ACTION, nameAt } from "./solution.js";

/** @import { Result } from "./solver.js" */

export const HEADINGS = ["left", "down", "right", "up"];

/**
 * @param {Result} result
 * @param {number} action
 */
export function actionName({ model: { summary } }, action) {
  if (action === NO_ACTION) return "–";
  return nameAt(summary.actions ?? (summary.form === "grid" ? HEADINGS : undefined), action);
}

/**
 * @param {Result} result
 * @param {import("./types.js").Label} label
 */
export function actionNameOfLabel(result, label) {
  return result.model.summary.actions ? String(label) : actionName(result, Number(label));
}
