// Does the decision depend on gamma?

import { html } from "./dom.js";
import { formatNumber, plural } from "./format.js";
import { actionNameOfLabel } from "./names.js";
import { nameAt } from "./solution.js";

/** @import { Result } from "./solver.js" */
/** @import { Schemas } from "./types.js" */

const GAMMAS = [...Array.from({ length: 20 }, (_, i) => i / 20), 0.97, 0.98, 0.99];
const MOST_STATES = 50_000;
const MOST_PLOTTED_STATES = 5;
const MOST_NAMED_CHANGES = 3;

/**
 * @param {Schemas["Switch"]} change
 * @param {Result} result
 */
function describeSwitch({ low, high, changes, n_changes: count }, result) {
  const ends = new Set([low, high].map((gamma) => gamma.toFixed(4)));
  const named = changes.slice(0, MOST_NAMED_CHANGES).map(({ state, from, to }) => {
    return `state ${state}: ${actionNameOfLabel(result, from)} → ${actionNameOfLabel(result, to)}`;
  });
  if (count > named.length) named.push(`and ${count - named.length} more`);
  return html("li", {}, html("b", {}, [...ends].join(" to ")), " ", named.join("; "));
}

/**
 * @param {Schemas["Sweep"]} sweep
 * @param {Result} result
 */
function read({ results, switches, states }, result) {
  const count = result.solution.values.length;
  const shown = Math.min(count, MOST_PLOTTED_STATES);
  const series = Array.from({ length: shown }, (_, i) => {
    const state = Math.floor((i * count) / shown);
    const points = results.map(({ gamma, values }) => ({
      x: Number(gamma),
      y: Number(values[state]),
    }));
    return { label: `State ${nameAt(states, state)}`, points, color: i, dash: i, isInLegend: true };
  });
  const range = `from 0 to ${formatNumber(results.at(-1)?.gamma ?? 0)}`;
  const list = html("ul", { class: "switches", tabindex: 0, "aria-label": "Switches" });
  list.append(...switches.map((change) => describeSwitch(change, result)));
  const verdict = switches.length
    ? `The policy changes at ${plural(switches.length, "place")} ${range}, marked on the plot:`
    : `One policy is best at every gamma tried, ${range}.`;
  const marks = switches.map(({ low, high }) => (low + high) / 2);
  return {
    nodes: [html("p", {}, verdict), ...(switches.length ? [list] : [])],
    plot: { x: { title: "Gamma" }, y: { title: "Optimal value" }, series, marks },
  };
}

/** @type {import("./questions.js").Question} */
export const sweepQuestion = {
  tab: "Gamma sweep",
  text: "Does the decision depend on gamma? Solve across its range, and find where the policy switches.",
  button: "Sweep gamma",
  path: "/sweep",
  prepare: ({ solution }) => solution.values.length <= MOST_STATES,
  options: () => ({ gammas: GAMMAS, gamma: null, criterion: null }),
  read,
};
