// How much does the return vary?

import { stateText, wordsFor } from "../answer/names.js";
import { NO_ACTION, actionAt, chancesAt, noiseOf, parseReply } from "../answer/solution.js";
import { fact, field, html } from "../base/dom.js";
import { formatCount, formatNumber, formatPercent, formatProved, plural } from "../base/format.js";

/** @import { Schemas } from "../base/types.js" */
/** @import { Scene } from "../views/scene.js" */

const EPISODES = 10_000;
const NEGLIGIBLE_DISCOUNT = 1e-5;
/** Returns that differ by less than this share of their size differ only by rounding. */
const ROUNDING = 1e-12;
const level = html("input", { type: "number", step: "any", placeholder: "None" });
const levelField = field("", level);
let modelId = NaN;

/** @param {Schemas["Value"] | null | undefined} value */
function figure(value) {
  return formatNumber(Number(value ?? NaN), 4);
}

/** @param {Schemas["Simulation"]} simulation */
function isCertain({ min, max }) {
  return Number(max) - Number(min) <= ROUNDING * Math.abs(Number(max)) && Number.isFinite(max);
}

/**
 * @param {Schemas["Simulation"]} simulation
 * @param {Scene["solution"]} solution
 */
function factsOf(simulation, solution) {
  const { isCost } = wordsFor(solution);
  const { mean, quantiles, min, max, standard_error: error } = simulation;
  const share = isCost ? simulation.share_above : simulation.share_below;
  return html(
    "dl",
    {},
    fact("Mean", `${figure(mean)} ± ${isCertain(simulation) ? 0 : formatNumber(error ?? NaN, 2)}`),
    fact(
      "Solver's figure",
      formatProved(
        Number(simulation.optimal_value ?? solution.answer.start_value ?? NaN),
        noiseOf(solution),
        4,
      ),
    ),
    fact("Median", figure(quantiles["0.5"])),
    fact("Middle 90%", `${figure(quantiles["0.05"])} to ${figure(quantiles["0.95"])}`),
    fact("Worst case seen", figure(isCost ? max : min)),
    ...(typeof share === "number"
      ? [fact(`${isCost ? "Above" : "Below"} ${level.value}`, formatPercent(share))]
      : []),
  );
}

/**
 * @param {Schemas["Simulation"]} simulation
 * @param {string} title
 * @returns {import("../base/figure.js").Figure}
 */
function histogramOf(simulation, title) {
  const { edges } = simulation.histogram;
  const counts = isCertain(simulation) ? [simulation.episodes] : simulation.histogram.counts;
  const largest = Math.max(...edges.map(Math.abs));
  // Enough to tell one bin from the next.
  const digits =
    counts.length < 2 ? 4 : 2 + Math.round(Math.log10(largest / (edges[1] - edges[0])));
  const middle = (/** @type {number} */ bin) =>
    formatNumber((edges[bin] + edges[bin + 1]) / 2, Math.min(digits, 15));
  return {
    x: { title, name: middle, size: counts.length },
    y: { title: "Episodes" },
    hasBars: true,
    series: [{ label: "Episodes", points: counts.map((y, x) => ({ x, y })), color: 0 }],
  };
}

/**
 * /simulate takes no constraints, so it is given the policy that meets them.
 * @param {Scene["solution"]} solution
 */
function drawnPolicy(solution) {
  const byStage = Array.from({ length: solution.stages?.count ?? 1 }, (_, stage) =>
    Array.from({ length: solution.states.count }, (_, state) =>
      actionAt(solution, state, stage) === NO_ACTION
        ? null
        : [...(chancesAt(solution, state, stage) ?? [])],
    ),
  );
  return solution.stages ? { policy_by_stage: byStage } : { policy: byStage[0] };
}

/**
 * @param {Schemas["Simulation"]} simulation
 * @param {Scene["solution"]["answer"]} answer
 */
function remarkOnLength({ episodes, steps, cut_short: cutShort }, { gamma = 1, criterion }) {
  if (!cutShort) return "";
  if (criterion === "average") return `Each episode is an average over ${plural(steps, "step")}.`;
  return gamma ** steps < NEGLIGIBLE_DISCOUNT
    ? `An episode stops after ${plural(steps, "step")}, beyond which the discount leaves next to nothing.`
    : `${formatCount(cutShort)} of ${plural(episodes, "episode")} had not ended after ${plural(steps, "step")}.`;
}

/** @param {Scene} scene */
function origin({ result: { solution, model } }) {
  if (solution.answer.start_value !== undefined) return "the start";
  return model.summary.form === "grid"
    ? "the cells marked S"
    : stateText(model.states ?? solution.states, 0);
}

/** @type {import("./questions.js").Question} */
export const simulationQuestion = {
  tab: "Simulation",
  button: "Simulate",
  fields: html("div", {}, levelField),
  text: (scene) =>
    `How much does the ${wordsFor(scene.solution).total.toLowerCase()} vary? Follow the optimal policy from ${origin(scene)} for ${plural(EPISODES, "episode")}.`,

  prepare({ result: { request, solution, slice } }) {
    if (request.id !== modelId) [modelId, level.value] = [request.id, ""];
    levelField.firstChild?.replaceWith(
      wordsFor(solution).isCost ? "Chance of costing more than" : "Chance of falling below",
    );
    if (slice && solution.answer.shadow_prices)
      return "This model is too large to simulate here under a budget.";
  },

  async ask({ result: { solution } }, call) {
    const options = {
      episodes: EPISODES,
      trajectories: 0,
      level: level.value || null,
      constraints: null,
      measures: null,
    };
    const attached = solution.answer.shadow_prices && drawnPolicy(solution);
    /** @type {Schemas["Simulation"]} */
    const simulation = parseReply(await (await call("/simulate", options, attached)).text());
    const remark = remarkOnLength(simulation, solution.answer);
    return {
      status: simulation.status,
      nodes: [
        factsOf(simulation, solution),
        html("p", { class: "caption" }, `± is the standard error. ${remark}`),
      ],
      figures: () => [histogramOf(simulation, wordsFor(solution).total)],
    };
  },
};
