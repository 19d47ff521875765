// Does the decision depend on gamma?

import { HEADINGS, stateText, wordsFor } from "../answer/names.js";
import { parseReply } from "../answer/solution.js";
import { labelOf, labelText } from "../answer/space.js";
import { html } from "../base/dom.js";
import { formatNumber, plural } from "../base/format.js";
import { readOption } from "../request/options.js";

/** @import { Label, Schemas } from "../base/types.js" */
/** @import { Scene } from "../views/scene.js" */

const MOST_STATES = 50_000;
const MOST_PLOTTED_STATES = 5;
const MOST_NAMED_CHANGES = 3;

/**
 * Ever closer together towards 1, as far as 0.99 or the model's own gamma.
 * @param {number} own
 */
function gammasUpTo(own) {
  const gammas = Array.from({ length: 20 }, (_, i) => i / 20);
  for (let digits = 2; digits <= 12; digits++) {
    gammas.push(...[3, 2, 1].map((rest) => Number((1 - rest * 10 ** -digits).toFixed(digits))));
  }
  const top = Math.max(0.99, Math.min(own, own < 1 ? 1 : 0.9999));
  return [...new Set([...gammas.filter((gamma) => gamma <= top), own])].sort((a, b) => a - b);
}

/**
 * @param {Schemas["Switch"]} change
 * @param {Scene} scene
 */
function describeSwitch({ low, high, changes, n_changes: count }, { model }) {
  const digits = Math.min(12, 3 + Math.ceil(-Math.log10(1 - low)));
  const ends = new Set([low, high].map((gamma) => gamma.toFixed(Math.max(4, digits))));
  /** @param {Label | null} action */
  const name = (action) =>
    model.summary.form === "grid" ? HEADINGS[Number(action)] : labelText(action);
  const named = changes
    .slice(0, MOST_NAMED_CHANGES)
    .map(({ state, from, to }) => `state ${labelText(state)}: ${name(from)} → ${name(to)}`);
  if (count > named.length) named.push(`and ${count - named.length} more`);
  return html("li", {}, html("b", {}, [...ends].join(" to ")), " ", named.join("; "));
}

/** @type {import("./questions.js").Question} */
export const sweepQuestion = {
  tab: "Gamma sweep",
  button: "Sweep gamma",
  fields: html("div"),
  text: () =>
    "Does the decision depend on gamma? Solve across its range, and find where the policy switches.",

  prepare({ result: { request }, model, solution }) {
    if (readOption(request, "goal") || readOption(request, "property"))
      return "A question about a goal has no gamma.";
    if (solution.answer.shadow_prices) return "Under a budget, chart gamma as a parameter instead.";
    if (model.summary.n_states > MOST_STATES)
      return "This model is too large for that here: call /sweep itself.";
  },

  async ask(scene, call) {
    const { solution } = scene.result;
    const { states } = solution;
    const shown = Math.min(states.count, MOST_PLOTTED_STATES);
    const plotted = Array.from({ length: shown }, (_, i) => Math.floor((i * states.count) / shown));
    const at = plotted.map((state) => labelOf(states, state));
    const options = {
      gammas: gammasUpTo(solution.answer.gamma ?? 0.999),
      gamma: null,
      discount_rate: null,
      criterion: null,
      measures: null,
      at,
    };
    /** @type {Schemas["Sweep"]} */
    const { results, switches, status } = parseReply(await (await call("/sweep", options)).text());
    const series = plotted.map((state, i) => {
      const points = results.map(({ gamma, values }) => ({
        x: Number(gamma),
        y: Number(values[i]),
      }));
      return { label: stateText(states, state), points, color: i, dash: i, isInLegend: true };
    });
    const range = `from 0 to ${formatNumber(results.at(-1)?.gamma ?? 0, 12)}`;
    const list = html("ul", { class: "switches", tabindex: 0, "aria-label": "Switches" });
    list.append(...switches.map((change) => describeSwitch(change, scene)));
    const verdict = switches.length
      ? `The policy changes at ${plural(switches.length, "place")} ${range}, marked on the plot:`
      : `One policy is best at every gamma tried, ${range}.`;
    const marks = switches.map(({ low, high }) => (low + high) / 2);
    const y = { title: `Optimal ${wordsFor(solution).isCost ? "cost" : "value"}` };
    return {
      status,
      nodes: [html("p", {}, verdict), ...(switches.length ? [list] : [])],
      figures: () => [{ x: { title: "Gamma" }, y, series, marks }],
    };
  },
};
