// How much worse is a simple rule?

import { byId, fact, html } from "./dom.js";
import { formatNumber } from "./format.js";
import { actionName } from "./names.js";
import { NO_ACTION, nameAt, qWidth, toNumbers } from "./solution.js";
import { jsonText } from "./source.js";
import { byState, envelope } from "./value-plot.js";

/** @import { Result } from "./solver.js" */
/** @import { Schemas } from "./types.js" */

const MOST_PAIRS_IN_BODY = 1e5;
/** With any other body than JSON text, the policy has to fit in the query string. */
const MOST_PAIRS_IN_QUERY = 500;
const MOST_PAIRS_OF_BARS = 20;
const MOST_RULES = 50;
const rule = byId("rule", HTMLSelectElement);

/** @param {Result} result */
function prepare(result) {
  const chosen = rule.value;
  const always = Array.from(
    { length: Math.min(qWidth(result.solution), MOST_RULES) },
    (_, action) => {
      return new Option(
        `Always ${actionName(result, action)}`,
        String(action),
        false,
        chosen === String(action),
      );
    },
  );
  rule.replaceChildren(new Option("Act at random", "random"), ...always);
  const most = jsonText(result.source) === undefined ? MOST_PAIRS_IN_QUERY : MOST_PAIRS_IN_BODY;
  return (result.solution.q?.length ?? Infinity) <= most;
}

/** @param {Result} result */
function options({ solution }) {
  const width = qWidth(solution);
  const policy = Array.from(solution.policy, (best, state) => {
    if (best === NO_ACTION) return null;
    const row = solution.q?.subarray(state * width, (state + 1) * width) ?? [];
    const isAvailable = Array.from(row, (worth) => !Number.isNaN(worth));
    const count = isAvailable.filter(Boolean).length;
    if (rule.value === "random") return isAvailable.map((is) => Number(is) / count);
    const action = isAvailable[Number(rule.value)] ? Number(rule.value) : best;
    return solution.answer.actions?.[action] ?? action;
  });
  return { policy };
}

/**
 * @param {Schemas["Evaluation"]} evaluation
 * @param {Result} result
 */
function read(evaluation, result) {
  const regret = toNumbers(evaluation.regret ?? []);
  const worst = regret.reduce((most, loss, state) => (loss > regret[most] ? state : most), 0);
  const facts = html(
    "dl",
    {},
    fact("Largest regret", formatNumber(regret[worst], 4)),
    fact("In state", nameAt(evaluation.states, worst)),
    fact(
      "Mean regret",
      formatNumber(regret.reduce((sum, loss) => sum + loss, 0) / regret.length, 4),
    ),
  );
  /** @type {[string, Schemas["Values"] | undefined][]} */
  const lines = [
    ["Optimal", evaluation.optimal_gain ?? evaluation.optimal_values],
    ["The rule", evaluation.gain ?? evaluation.values],
  ];
  const series = lines.map(([label, values], i) => {
    return {
      label,
      points: envelope(toNumbers(values ?? [])),
      color: i,
      dash: i,
      isInLegend: true,
    };
  });
  const frame = byState(result);
  if (regret.length > MOST_PAIRS_OF_BARS) frame.bars = undefined;
  return {
    nodes: [facts],
    plot: { ...frame, y: evaluation.gain ? { title: "Gain" } : frame.y, series },
  };
}

/** @type {import("./questions.js").Question} */
export const ruleQuestion = {
  tab: "Simple rule",
  text: "How much worse is a simple rule? Where a state lacks the rule's action, it takes its best one.",
  button: "Evaluate",
  path: "/evaluate",
  field: byId("rule-field"),
  prepare,
  options,
  read,
};
