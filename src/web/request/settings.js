// The options that are in effect.

import { entriesOf } from "./measures.js";
import { mayHideOptions, readOption, written } from "./options.js";
import { isCheckerModel } from "./request.js";

/** @import { Result } from "../server/solver.js" */
/** @import { Request } from "./request.js" */

/** They may follow from the model itself: from costs, and from intervals. */
const FROM_MODEL = ["objective", "nature"];

/**
 * The request says most of them. The rest are known from the last answer for the same model: those
 * in a binary file, those that are expressions, and those that follow from costs or a property.
 * @param {Request} request
 * @param {Result | undefined} result For the same model.
 * @returns {import("./criterion.js").Settings}
 */
export function settingsOf(request, result) {
  /** @type {Record<string, unknown>} */
  const answer = result?.solution.answer ?? {};
  const isOpaque =
    result?.request === request || mayHideOptions(request) || isCheckerModel(request);
  return (key) => {
    // A query may give these one by one.
    if (key === "constraints") return entriesOf(request, key).size || undefined;
    const value = readOption(request, key);
    if (value !== undefined && value !== null) return value;
    const isUnknown =
      isOpaque || FROM_MODEL.includes(key) || written(request, key).text !== undefined;
    return isUnknown && (value !== null || result?.request === request) ? answer[key] : undefined;
  };
}
