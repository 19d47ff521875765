// How much worse is the user's own rule?

import { actionName, stateText } from "../answer/names.js";
import { NO_AXIS, sliceOption } from "../answer/slice.js";
import { MEASURE, NO_ACTION, availableActions, chancesAt, noiseOf } from "../answer/solution.js";
import { labelOf } from "../answer/space.js";
import { fact, field, html } from "../base/dom.js";
import { offerChoices } from "../base/fields.js";
import { formatProved, plural } from "../base/format.js";
import { included, readSolution } from "../server/solver.js";
import { policyLayers, valueLayers } from "../views/layers.js";
import { shownPolicyLayer } from "../views/pictures.js";
import { figureOf } from "../views/plots.js";
import { changeScene, currentScene } from "../views/scene.js";

/** @import { Solution } from "../answer/solution.js" */
/** @import { Options } from "../base/types.js" */
/** @import { Scene } from "../views/scene.js" */

const MOST_RULES = 50;
const LABELS = ["Optimal", "Your rule"];
const kind = html("select");
const formula = html("input", { type: "text", class: "code", spellcheck: "false", required: "" });
const formulaField = field("The action, as a formula", formula);
let modelId = NaN;

/**
 * @param {Solution} solution
 * @param {(state: number, stage: number) => number | undefined} choose Or nothing, to do as the
 *   answer does.
 * @returns {Options} The rule for every stage.
 */
function listedPolicy(solution, choose) {
  const { states, actions, policy } = solution;
  /** @type {(state: number, stage: number, best: number) => unknown} */
  const entry = (state, stage, best) => {
    const [action, chances] = [choose(state, stage), chancesAt(solution, state, stage)];
    return action === undefined && chances ? [...chances] : labelOf(actions, action ?? best);
  };
  const byStage = Array.from({ length: policy.length / states.count }, (_, stage) =>
    Array.from(policy.subarray(stage * states.count, (stage + 1) * states.count), (best, state) =>
      best === NO_ACTION ? null : entry(state, stage, best),
    ),
  );
  return solution.stages ? { policy_by_stage: byStage } : { policy: byStage[0] };
}

/**
 * @param {Scene} scene
 * @param {number} action
 */
function always(scene, action) {
  const { solution } = scene.result;
  // The server then refuses the rule if some state lacks the action.
  if (!solution.q || scene.result.slice)
    return { attached: { policy: labelOf(solution.actions, action) } };
  const lacking = new Set();
  const attached = listedPolicy(solution, (state, stage) => {
    const nearest = availableActions(solution, state, stage).reduce(
      (best, other) =>
        best === NO_ACTION || Math.abs(other - action) < Math.abs(best - action) ? other : best,
      NO_ACTION,
    );
    if (nearest !== action) lacking.add(state);
    return nearest === NO_ACTION ? action : nearest;
  });
  const note = `${actionName(scene, action)} is not available in ${plural(lacking.size, "state")}. There the rule takes the available action that is listed nearest to it.`;
  return { attached, note: lacking.size ? note : "" };
}

/**
 * @param {Scene} scene
 * @returns {{ options?: Options, attached?: Options, note?: string }}
 */
function chosenRule(scene) {
  if (kind.value === "formula") return { options: { policy_formula: formula.value } };
  if (kind.value === "random") return { options: { policy: "uniform" } };
  if (kind.value !== "table") return always(scene, Number(kind.value));
  const { solution } = scene.result;
  const note = `The optimal policy, with your action in ${plural(scene.edits?.size ?? 0, "state")}${solution.stages ? " at every stage" : ""}.`;
  return {
    attached: listedPolicy(solution, (state) => scene.edits?.get(state)),
    note,
  };
}

/**
 * The start's value and measures under the rule, each against that of the answer.
 * @param {Solution} rule
 * @param {Scene["result"]} result
 */
function comparisons(rule, { solution, model }) {
  if (rule.answer.start_value === undefined) return [];
  /** @type {(name: string, member: string, read: (answer: Solution["answer"]) => unknown) => Node} */
  const compare = (name, member, read) => {
    const texts = [rule, solution].map((one) =>
      formatProved(Number(read(one.answer) ?? NaN), noiseOf(one, member)),
    );
    return fact(name, texts.join(" against "));
  };
  const measures = Object.keys(rule.answer.start_measures ?? {}).filter(
    (name) => name !== model.own,
  );
  return [
    compare("From the start", "values", (answer) => answer.start_value),
    ...measures.map((name) =>
      compare(name, MEASURE + name, (answer) => answer.start_measures?.[name]),
    ),
  ];
}

/**
 * @param {Scene} scene
 * @param {Solution} rule
 */
function factsOf({ result }, rule) {
  const regret = rule.amounts.regret ?? new Float64Array(1).fill(NaN);
  const show = (/** @type {number} */ loss) =>
    formatProved(loss, noiseOf(rule, "regret"), 4).replace("≈", "");
  const scope = result.slice ? " in view" : "";
  const worst = regret.reduce((most, loss, state) => (loss > regret[most] ? state : most), 0);
  return html(
    "dl",
    {},
    fact(`Largest regret${scope}`, show(regret[worst])),
    ...(show(regret[worst]) === "0" ? [] : [fact("Where", stateText(rule.states, worst))]),
    fact(`Mean regret${scope}`, show(regret.reduce((sum, loss) => sum + loss, 0) / regret.length)),
    ...comparisons(rule, result),
  );
}

/**
 * Lines show the rule over the optimum; a heat map shows the rule, and then its regret.
 * @param {Scene} scene
 * @param {Solution} rule
 */
function figuresOf(scene, rule) {
  const both = [scene.result.slice ? scene.solution : scene.result.solution, rule];
  const key = scene.slice.y !== NO_AXIS ? "regret" : rule.amounts.gain ? "gain" : "values";
  const amounts = both.flatMap((solution) =>
    valueLayers(solution).filter((layer) => layer.key === key),
  );
  const isShown = (/** @type {{ key: string }} */ { key }) =>
    key === shownPolicyLayer() && key.startsWith("action");
  const actions = both
    .map((solution) => policyLayers(scene, solution))
    .map((layers) => layers.find(isShown) ?? layers[0]);
  actions[1].name = `Your ${actions[1].name}`;
  const isDrawn = rule.policy.some((action) => action !== NO_ACTION);
  const own = { ...scene, solution: rule };
  return [...(isDrawn ? [actions] : []), ...(amounts.length ? [amounts] : [])].map((layers) =>
    figureOf(own, layers, LABELS),
  );
}

/** @param {Scene} scene */
function showKind(scene) {
  formulaField.hidden = kind.value !== "formula";
  const isEdited = kind.value === "table";
  if (isEdited !== Boolean(scene.edits)) changeScene({ edits: isEdited ? new Map() : undefined });
}

/** @type {import("./questions.js").Question} */
export const ruleQuestion = {
  tab: "Your rule",
  button: "Evaluate",
  fields: html("div", {}, field("Rule", kind), formulaField),
  text: () =>
    "How much worse is your own rule? It is shown beside the optimum, here and in the table below.",

  prepare(scene) {
    const { request, model, solution, slice } = scene.result;
    const [{ name, values }] = solution.states.variables;
    const actions = Array.from({ length: Math.min(solution.actions.count, MOST_RULES) }, (_, i) =>
      actionName(scene, i),
    );
    if (request.id !== modelId) [modelId, formula.value, kind.length] = [request.id, "", 0];
    const [first, second] = [0, 1].map((i) => JSON.stringify(labelOf(solution.actions, i)));
    formula.placeholder = values
      ? `An expression of ${name}`
      : `${second} if ${name} < 3 else ${first}`;
    /** @type {[string, string, unknown][]} */
    const kinds = [
      ["formula", "A formula", model.summary.form === "formulas"],
      ["table", "Edited in the table", solution.q && !slice],
      // An action of that name would be taken instead.
      ["random", "Act at random", !actions.includes("uniform")],
    ];
    offerChoices(kind, [
      ...kinds
        .filter(([, , isOffered]) => isOffered)
        .map(([key, text]) => /** @type {[string, string]} */ ([key, text])),
      ...actions.map(
        (action, i) => /** @type {[string, string]} */ ([String(i), `Always ${action}`]),
      ),
    ]);
    showKind(scene);
    if (solution.actions.count < 2) return "This model leaves no choice.";
  },

  async ask(scene, call) {
    const { request, model, solution, slice } = scene.result;
    const { options, attached, note = "" } = chosenRule(scene);
    const include = included(request, model).filter((name) => name === "values_by_stage");
    const at = slice && sliceOption(solution.states, scene.slice);
    const rule = await readSolution(
      await call("/evaluate", { ...options, include, constraints: null, at: at ?? null }, attached),
      model,
    );
    const caveat = solution.answer.shadow_prices
      ? "Regret is against the best policy that has no limits to keep."
      : "";
    return {
      rule,
      status: rule.answer.status,
      nodes: [factsOf(scene, rule), html("p", { class: "caption" }, `${note} ${caveat}`.trim())],
      figures: (scene) => figuresOf(scene, rule),
    };
  },
};

kind.addEventListener("change", () => {
  const scene = currentScene();
  if (scene) showKind(scene);
});
