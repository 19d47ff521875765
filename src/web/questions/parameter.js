// How do the start's value and its measures depend on one parameter?

import { wordsFor } from "../answer/names.js";
import { parseReply } from "../answer/solution.js";
import { field, html } from "../base/dom.js";
import { offerChoices } from "../base/fields.js";
import { formatNumber, withoutNoise } from "../base/format.js";
import { isNumber, parametersOf, rangeAround } from "../request/parameters.js";
import { missingStart, startNote } from "../request/start.js";
import { currentScene } from "../views/scene.js";

/** @import { Schemas } from "../base/types.js" */
/** @import { Scene } from "../views/scene.js" */

const INTERVALS = 20;
const MOST_MEASURES = 5;
const GAMMA = "gamma";
const choice = html("select");
const [from, to] = [0, 1].map(() => html("input", { type: "number", step: "any", required: "" }));
let [modelId, ranged] = [NaN, ""];

/**
 * By their keys in a request.
 * @param {Scene} scene
 */
function candidates({ result: { request, solution } }) {
  const { gamma } = solution.answer;
  const parameters = parametersOf(request).filter(isNumber);
  const all = new Map(parameters.map((one) => [`parameters.${one.name}`, one]));
  if (gamma !== undefined && !request.query.property)
    all.set(GAMMA, { name: GAMMA, text: gamma.toFixed(9) });
  return all;
}

/** @param {Scene} scene */
function offerRange(scene) {
  const chosen = candidates(scene).get(choice.value);
  const subject = `${scene.result.request.id} ${choice.value}`;
  if (!chosen || ranged === subject) return;
  ranged = subject;
  const isGamma = choice.value === GAMMA;
  const { min, max } = isGamma
    ? { min: 0, max: Math.max(0.99, Number(chosen.text)) }
    : rangeAround(chosen.text);
  [from.valueAsNumber, to.valueAsNumber] = [min, max];
}

/**
 * A whole number stays whole between whole ends, since it may be a size.
 * @param {string} text The present value.
 */
function valuesToTry(text) {
  const [low, high] = [from.valueAsNumber, to.valueAsNumber];
  const isWhole = /^-?\d+$/.test(text) && Number.isInteger(low) && Number.isInteger(high);
  const values = Array.from(
    { length: INTERVALS + 1 },
    (_, i) => low + ((high - low) * i) / INTERVALS,
  );
  return [
    ...new Set(
      values.map((value) => (isWhole ? Math.round(value) : Number(value.toPrecision(10)))),
    ),
  ];
}

/** @type {import("./questions.js").Question} */
export const parameterQuestion = {
  tab: "Parameter",
  button: "Chart",
  fields: html("div", {}, field("Parameter", choice), field("From", from), field("To", to)),
  text: () =>
    "How much does one parameter matter? Solve across its range, and chart what the start is worth.",

  prepare(scene) {
    if (scene.result.request.id !== modelId)
      [modelId, choice.length] = [scene.result.request.id, 0];
    offerChoices(
      choice,
      Array.from(candidates(scene), ([key, { name }]) => [key, name]),
    );
    offerRange(scene);
    if (choice.length === 0) return "This model has no parameter that is a number.";
  },

  async ask(scene, call) {
    const { solution, model } = scene.result;
    const { name = "", text = "" } = candidates(scene).get(choice.value) ?? {};
    const values = valuesToTry(text);
    const scenarios = values.map((value) =>
      choice.value === GAMMA
        ? { gamma: value, criterion: null, discount_rate: null }
        : { parameters: { [name]: value } },
    );
    const options = { scenarios, at: [], ...missingStart(scene.result) };
    /** @type {Schemas["Batch"]} */
    const batch = parseReply(await (await call("/batch", options)).text());
    const results = /** @type {Partial<Schemas["Solution"] & { detail: string }>[]} */ (
      batch.results
    );

    const words = wordsFor(solution);
    const title = `${solution.amounts.gain ? words.gain : words.value} from the start`;
    const measures = Object.keys(results.find((one) => one.converged)?.start_measures ?? {}).filter(
      (measure) => measure !== model.own,
    );
    /** @type {(title: string, color: number, read: (result: (typeof results)[0]) => unknown[]) => import("../base/figure.js").Figure} */
    const figure = (title, color, read) => {
      const points = results.map((one, i) => {
        const [amount, bound] = read(one).map((number) => Number(number ?? NaN));
        return { x: values[i], y: one.converged ? withoutNoise(amount, bound) : NaN };
      });
      const present = Number(text);
      const marks =
        (present - values[0]) * (values[values.length - 1] - present) >= 0 ? [present] : [];
      return { x: { title: name }, y: { title }, series: [{ label: title, points, color }], marks };
    };
    const failed = results.findIndex((one) => !one.converged);
    const notes = [
      `The upright line is where ${name} is now.`,
      startNote(scene.result),
      failed < 0
        ? ""
        : `Values with no answer are left out. At ${formatNumber(values[failed])}: ${results[failed].detail ?? results[failed].status}.`,
    ];
    return {
      status: batch.status,
      nodes: [html("p", { class: "caption" }, notes.join(" "))],
      figures: () => [
        figure(title, 0, (one) => [one.start_value, one.error_bound]),
        ...measures
          .slice(0, MOST_MEASURES)
          .map((measure, i) =>
            figure(measure, i + 1, (one) => [
              one.start_measures?.[measure],
              one.measure_bounds?.[measure],
            ]),
          ),
      ],
    };
  },
};

choice.addEventListener("change", () => {
  const scene = currentScene();
  if (scene) offerRange(scene);
});
