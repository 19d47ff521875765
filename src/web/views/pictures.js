// The two pictures of an answer: its policy, and its values or another amount.

import { MEASURE } from "../answer/solution.js";
import { amountName } from "../answer/names.js";
import { byId } from "../base/dom.js";
import { offerChoices } from "../base/fields.js";
import { makeFigure } from "../base/figure.js";
import { readList, withOptions } from "../request/options.js";
import { missingStart } from "../request/start.js";
import { change, current } from "../request/work.js";
import { showGraph } from "./graph.js";
import { showGrid } from "./grid.js";
import { policyLayers, valueLayers } from "./layers.js";
import { figureOf } from "./plots.js";
import { changeScene, currentScene } from "./scene.js";

/** @import { Layer } from "./layers.js" */
/** @import { Scene } from "./scene.js" */

/** @param {string} id */
function pictureIn(id) {
  const { element, draw } = makeFigure(id);
  const select = byId(`${id}-layer`, HTMLSelectElement);
  byId(`${id}-card`).append(element);
  /**
   * @param {Scene} scene
   * @param {Layer[]} layers
   * @param {[string, string][]} further Choices that the answer does not hold yet.
   */
  const show = (scene, layers, further = []) => {
    const held = layers.map(({ key, name }) => /** @type {[string, string]} */ ([key, name]));
    offerChoices(select, [
      ...held,
      ...further.filter(([key]) => !held.some(([other]) => other === key)),
    ]);
    select.hidden = select.length < 2;
    if (!layers.some(({ key }) => key === select.value)) select.selectedIndex = 0;
    draw(figureOf(scene, [layers[select.selectedIndex]]));
  };
  return { select, show };
}

const policy = pictureIn("policy");
const values = pictureIn("values");

/** The key of the layer that the policy's picture shows. */
export function shownPolicyLayer() {
  return policy.select.value;
}

/**
 * The amounts that cost a further computation, and so are included only once they are chosen.
 * @param {Scene} scene
 * @returns {[string, string][]}
 */
function furtherAmounts({ solution, model }) {
  const { answer } = solution;
  // They would depend on what nature picks.
  if (answer.nature) return [];
  const measures = model.summary.measure_names?.filter((name) => name !== model.own) ?? [];
  const keys = [
    ...measures.map((name) => MEASURE + name),
    answer.horizon ? "distribution_by_stage" : "stationary",
    ...(answer.criterion === "discounted" ? ["occupancy"] : []),
  ];
  return keys.map((key) => [key, amountName(solution, key)]);
}

/**
 * @param {Scene} scene
 * @param {string} key
 */
function include({ result }, key) {
  const request = current();
  const name = key.startsWith(MEASURE) ? "measures" : key;
  const names = [...new Set([...readList(request, "include"), name])];
  change(
    withOptions(request, { include: names, ...(name !== "measures" && missingStart(result)) }),
  );
}

/** @param {Scene} scene */
export function showPictures(scene) {
  const { solution } = scene;
  const hasOwnPicture = [showGrid(scene), showGraph(scene)].includes(true);
  byId("policy-card").hidden = hasOwnPicture || solution.actions.count < 2;
  if (!byId("policy-card").hidden) policy.show(scene, policyLayers(scene, solution));
  values.show(scene, valueLayers(solution), furtherAmounts(scene));
}

for (const { select } of [policy, values]) {
  select.addEventListener("change", () => {
    const scene = currentScene();
    if (!scene) return;
    const isHeld =
      select === policy.select ||
      valueLayers(scene.solution).some(({ key }) => key === select.value);
    if (isHeld) changeScene({});
    else include(scene, select.value);
  });
}
