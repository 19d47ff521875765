// The headline of an answer: its status, its bound, and what that bound promises.

import { wordsFor } from "../answer/names.js";
import { MEASURE, noiseOf } from "../answer/solution.js";
import { labelText } from "../answer/space.js";
import { byId, fact, html, icon } from "../base/dom.js";
import {
  formatBound,
  formatCount,
  formatNumber,
  formatProved,
  formatSeconds,
  plural,
  shorten,
} from "../base/format.js";
import { withOptions } from "../request/options.js";
import { change, current } from "../request/work.js";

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

const MOST_MEASURES = 3;

/** @param {Solution} solution */
function promiseOf(solution) {
  const { error_bound: bound, criterion, horizon, shadow_prices: prices } = solution.answer;
  const { isCost, value, gain } = wordsFor(solution);
  const { first = 0, count = 0 } = solution.stages ?? {};
  if (first > 0) {
    return `Partial: only the last ${plural(count, "stage")} of ${formatCount(Number(horizon))} were solved, from stage ${formatCount(first)} on. Nothing is known of the earlier ones.`;
  }
  if (bound === null) return "Partial: it stopped before anything could be proved.";
  if (prices) {
    return `Proved: from the start, no policy within the limits does better by more than ${formatBound(bound)}, and this one breaks no limit by more.`;
  }
  const verb = criterion === "reach" ? "achieves" : isCost ? "costs" : "earns";
  const subject = (criterion === "average" ? gain : value).toLowerCase();
  return `Proved: each ${subject} is within ${formatBound(bound)} of the ${isCost ? "least" : "most"} that is possible, and of what this policy really ${verb}.`;
}

/**
 * What the numbers mean, where that is not the usual, and what may be a slip in the model.
 * @param {Result} result
 */
function remarksOn({ solution: { answer }, model }) {
  const { temperature, nature, suspect_states: suspects = [] } = answer;
  return [
    temperature &&
      `Actions are drawn by logit choice at temperature ${formatNumber(temperature)}, and values include its entropy.`,
    nature && `This is the ${nature} case of the uncertain probabilities.`,
    model.summary.timed && "Gamma and averages are by unit of time.",
    ...suspects.map(
      ({ state, resembles }) =>
        `Nothing leads to ${labelText(state)}: is it ${labelText(resembles)}, misspelt?`,
    ),
  ].filter(Boolean);
}

/**
 * A column beside the reward is read only once the request names it.
 * @param {Result} result
 */
function ignoredColumns({ solution, model }) {
  const buttons = (solution.answer.ignored_columns ?? []).flatMap((name) => {
    const button = html("button", { class: "link", title: "Read it as a measure" }, name);
    const measures = [...(model.summary.measure_names ?? []), name];
    button.addEventListener("click", () => change(withOptions(current(), { measures })));
    return [" ", button];
  });
  return buttons.length ? [" Ignored columns, which a click makes measures:", ...buttons] : [];
}

/** @param {Result} result */
function measureFacts({ solution, model }) {
  return Object.entries(solution.answer.start_measures ?? {})
    .filter(([name]) => name !== model.own)
    .slice(0, MOST_MEASURES)
    .map(([name, amount]) =>
      fact(
        shorten(name, 16),
        formatProved(Number(amount ?? NaN), noiseOf(solution, MEASURE + name), 5),
      ),
    );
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
export function showSummary(result) {
  const { solution } = result;
  const [{ answer }, { summary }] = [solution, result.model];
  const measures = measureFacts(result);
  const status = html(
    "span",
    { id: "status", class: answer.converged ? "badge good" : "badge" },
    icon(answer.converged ? TICK : PAUSE),
    STATUS_NAMES[answer.status],
  );
  const size = fact(
    `${plural(summary.n_states, "state")}, ${plural(summary.n_actions, "action")}`,
    `${plural(answer.iterations, "iteration")} in ${formatSeconds(answer.timing.solve)}`,
  );
  size.className = "minor size";
  for (const measure of measures) measure.className = "minor";
  byId("facts").replaceChildren(
    fact("Status", status),
    ...resultFacts(solution),
    ...measures,
    fact("Error bound", formatBound(answer.error_bound)),
    size,
  );
  const text = [promiseOf(solution), ...remarksOn(result)].join(" ");
  byId("promise").replaceChildren(text, ...ignoredColumns(result));
}
