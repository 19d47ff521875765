// What does more of one measure cost in another?

import { parseReply } from "../answer/solution.js";
import { field, html } from "../base/dom.js";
import { offerChoices } from "../base/fields.js";
import { formatNumber, formatProved, plural } from "../base/format.js";
import { weightsOf, withEntries } from "../request/measures.js";
import { withOptions } from "../request/options.js";
import { missingStart, startNote } from "../request/start.js";
import { change, current } from "../request/work.js";

/** @import { Schemas } from "../base/types.js" */
/** @import { Scene } from "../views/scene.js" */
/** @typedef {{ name: string, sign: number }} Aim Its sign is -1 where less is better. */

const MOST_CORNERS = 200;
const choices = [html("select"), html("select")];
let modelId = NaN;

/**
 * The reply's prices are in units of its first measure. Where most are fractions, their inverses read better.
 * @param {Schemas["Frontier"]} frontier
 * @param {Aim[]} chosen
 */
function pricedCorners({ trade_off: names, results }, chosen) {
  const aims = names.map((name) => chosen[Number(name === chosen[1].name)]);
  const prices = results.map(({ price }) => Number(price));
  if (!(prices[Math.ceil((prices.length - 1) / 2)] < 1)) return { aims, prices, results };
  const inverses = prices.slice(1).map((price) => 1 / price);
  return {
    aims: aims.reverse(),
    prices: [0, ...inverses.reverse()],
    results: results.toReversed(),
  };
}

/**
 * The weights under which one corner is best: those of a price between its own and the next one's.
 * @param {Aim[]} aims
 * @param {number[]} prices
 * @param {number} corner
 */
function weightsFor([first, second], prices, corner) {
  const [low, high = 4 * low || 1] = prices.slice(corner);
  let [middle, digits] = [NaN, 0];
  while (!(middle > low && middle < high) && digits < 17) {
    middle = Number(((low + high) / 2).toPrecision(++digits));
  }
  return new Map([
    [first.name, first.sign],
    [second.name, second.sign * middle],
  ]);
}

/**
 * @param {Scene} scene
 * @param {Map<string, number>} weights
 */
function solveButton({ result }, weights) {
  const button = html("button", { class: "link" }, "Show its policy");
  button.addEventListener("click", () => {
    const options = { constraints: null, objective: "maximize", ...missingStart(result) };
    change(withOptions(withEntries(current(), "weights", weights), options));
    scrollTo({ top: 0 });
  });
  return button;
}

/**
 * What the objective counts comes first, in the direction that it counts. Of any other measure,
 * less is taken to be better.
 * @param {Scene["result"]} result
 */
function usualAims({ request, model, solution }) {
  const weights = weightsOf(request, model);
  const sense = solution.answer.objective === "minimize" ? -1 : 1;
  const gain = (/** @type {string} */ name) => Math.sign(sense * (weights.get(name) ?? 0));
  const rank = (/** @type {string} */ name) => gain(name) + 2 * Math.abs(gain(name));
  const names = model.summary.measure_names?.toSorted((a, b) => rank(b) - rank(a)) ?? [];
  return names.map((name) => `${gain(name) > 0 ? "+" : "-"}${name}`);
}

/** @type {import("./questions.js").Question} */
export const frontierQuestion = {
  tab: "Frontier",
  button: "Trace",
  fields: html("div", {}, field("Across", choices[0]), field("Up", choices[1])),
  text: () =>
    "What does doing better on one measure cost in another? Each corner is a policy that no other beats on both.",

  prepare({ result }) {
    const { request, model } = result;
    const names = model.summary.measure_names ?? [];
    const aims = names.flatMap(
      (name) =>
        /** @type {[string, string][]} */ ([
          [`-${name}`, `Less ${name}`],
          [`+${name}`, `More ${name}`],
        ]),
    );
    for (const select of choices) offerChoices(select, aims);
    if (names.length < 2) {
      return "A frontier needs two measures: further columns of numbers, measure lines, or reward structures.";
    }
    const { temperature, nature } = result.solution.answer;
    if (temperature || nature) {
      return "There is no frontier with a temperature or uncertain probabilities. Try several weights instead.";
    }
    if (request.id === modelId && choices[0].value.slice(1) !== choices[1].value.slice(1)) return;
    modelId = request.id;
    const [up, across] = usualAims(result);
    [choices[0].value, choices[1].value] = [across, up];
  },

  async ask(scene, call) {
    const chosen = choices.map(({ value }) => ({
      name: value.slice(1),
      sign: Number(`${value[0]}1`),
    }));
    const named = (/** @type {number} */ wanted) =>
      chosen.filter(({ sign }) => sign === wanted).map(({ name }) => name);
    const options = {
      minimize: named(-1),
      maximize: named(1),
      max_corners: MOST_CORNERS,
      constraints: null,
      weights: null,
      measures: null,
      at: [],
      ...missingStart(scene.result),
    };
    /** @type {Schemas["Frontier"]} */
    const frontier = parseReply(await (await call("/frontier", options)).text());
    const { aims, prices, results } = pricedCorners(frontier, chosen);
    const { complete, status } = frontier;
    const points = results.map(({ start_measures: amounts }) => ({
      x: Number(amounts[chosen[0].name]),
      y: Number(amounts[chosen[1].name]),
    }));
    const show = (/** @type {number} */ amount) => formatProved(amount, frontier.error_bound ?? 0);
    const corners = points.map(({ x, y }, i) =>
      html(
        "li",
        {},
        html("b", {}, `${chosen[0].name} ${show(x)}, ${chosen[1].name} ${show(y)}`),
        ` best from a price of ${formatNumber(prices[i], 4)} `,
        solveButton(scene, weightsFor(aims, prices, i)),
      ),
    );
    const notes = [
      `${plural(results.length, "corner")}${complete ? "" : ", with more between them"}.`,
      `A price is how much ${aims[0].name} you would trade for one unit of ${aims[1].name}.`,
      startNote(scene.result),
    ];
    const now = scene.result.solution.answer.start_measures;
    const [x, y] = chosen.map(({ name }) => Number(now?.[name] ?? NaN));
    /** @type {import("../base/charts.js").Series[]} */
    const series = [{ label: "Frontier", points: points.toSorted((a, b) => a.x - b.x), color: 0 }];
    if (Number.isFinite(x + y)) {
      series.unshift({
        label: "The policy above",
        points: [{ x, y }],
        color: 1,
        look: "rings",
        isInLegend: true,
      });
    }
    return {
      status,
      nodes: [
        html("p", {}, notes.join(" ")),
        html("ul", { class: "switches", "aria-label": "Corners" }, ...corners),
      ],
      figures: () => [{ x: { title: chosen[0].name }, y: { title: chosen[1].name }, series }],
    };
  },
};
