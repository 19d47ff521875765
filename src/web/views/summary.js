// The headline of an answer: its status, its bound, and what that bound promises.

import { wordsFor } from "../answer/names.js";
import { noiseOf } from "../answer/solution.js";
import { labelText } from "../answer/space.js";
import { byId, fact, html, icon } from "../base/dom.js";
import { formatBound, formatCount, formatProved, formatSeconds, plural } from "../base/format.js";

/** @import { Solution } from "../answer/solution.js" */
/** @import { Schemas } from "../base/types.js" */
/** @import { Result } from "../server/solver.js" */

/** @type {Record<Schemas["Status"], string>} */
const STATUS_NAMES = {
  optimal: "Optimal",
  iteration_limit: "Iteration limit",
  time_limit: "Time limit",
  precision_limit: "Precision limit",
  cancelled: "Cancelled",
};
const TICK = "m4.5 10.5 3.5 3.5 7.5-8";
const PAUSE = "M7 5v10m6-10v10";

/** @param {Solution} solution */
function promiseOf(solution) {
  const { error_bound: bound, criterion, horizon } = solution.answer;
  const { isCost, value, gain } = wordsFor(solution);
  const { first = 0, count = 0 } = solution.stages ?? {};
  if (first > 0) {
    return `Partial: only the last ${plural(count, "stage")} of ${formatCount(Number(horizon))} were solved, from stage ${formatCount(first)} on. Nothing is known of the earlier ones.`;
  }
  if (bound === null) return "Partial: it stopped before anything could be proved.";
  const subject = (criterion === "average" ? gain : value).toLowerCase();
  return `Proved: each ${subject} is within ${formatBound(bound)} of the ${isCost ? "least" : "most"} that is possible, and of what this policy really ${isCost ? "costs" : "earns"}.`;
}

/** @param {Solution["answer"]} answer */
function warningsOf({ ignored_columns: ignored, suspect_states: suspects = [] }) {
  return [
    ...(ignored?.length ? [`Ignored columns: ${ignored.join(", ")}.`] : []),
    ...suspects.map(
      ({ state, resembles }) =>
        `Nothing leads to ${labelText(state)}: is it ${labelText(resembles)}, misspelt?`,
    ),
  ];
}

/** @param {Solution} solution */
function resultFacts(solution) {
  const { start_value: start, holds, criterion } = solution.answer;
  const { value, gain } = wordsFor(solution);
  const verdict = holds === null ? "Too near to tell" : holds ? "Holds" : "Does not hold";
  const facts = holds === undefined ? [] : [fact("Threshold", verdict)];
  // After a stopped run, the figure for the start would be that of a later stage.
  if (start === undefined || start === null || solution.stages?.first) return facts;
  const name = `${criterion === "average" ? gain : value} from the start`;
  return [
    fact(name, html("span", { id: "start-value" }, formatProved(Number(start), noiseOf(solution)))),
    ...facts,
  ];
}

/** @param {Result} result */
export function showSummary({ solution, model: { summary } }) {
  const { answer } = solution;
  const status = html(
    "span",
    { id: "status", class: answer.converged ? "badge good" : "badge" },
    icon(answer.converged ? TICK : PAUSE),
    STATUS_NAMES[answer.status],
  );
  const sizes = [
    fact("Iterations", formatCount(answer.iterations)),
    fact("Solve time", formatSeconds(answer.timing.solve)),
    fact("States", formatCount(summary.n_states)),
    fact("Actions", formatCount(summary.n_actions)),
  ];
  for (const size of sizes) size.className = "minor";
  byId("facts").replaceChildren(
    fact("Status", status),
    ...resultFacts(solution),
    fact("Error bound", formatBound(answer.error_bound)),
    ...sizes,
  );
  byId("promise").textContent = [promiseOf(solution), ...warningsOf(answer)].join(" ");
}
