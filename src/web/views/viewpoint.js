// The controls for what is in view: the axes, the other variables, the stage and the iteration.

import { NO_AXIS, STAGE, fixedVariables, sliceOption } from "../answer/slice.js";
import { labelText, valueAt } from "../answer/space.js";
import { paced } from "../base/async.js";
import { byId, html } from "../base/dom.js";
import { offerChoices } from "../base/fields.js";
import { formatCount } from "../base/format.js";
import { toast } from "../base/toast.js";
import { messageOf, post } from "../server/api.js";
import { readSolution } from "../server/solver.js";
import { dimensionOf } from "./plots.js";
import { changeScene, currentScene } from "./scene.js";

/** @import { Slice } from "../answer/slice.js" */
/** @import { Scene } from "./scene.js" */

/** An earlier iteration is found by solving again, so the solve has to be a quick one. */
const MOST_STEPPED_SECONDS = 1;
const across = byId("across", HTMLSelectElement);
const up = byId("up", HTMLSelectElement);
const runLatest = paced();

/**
 * @param {string} name
 * @param {(position: number, scene: Scene) => void} move
 */
function makeSlider(name, move) {
  const input = html("input", { type: "range", min: 0, "aria-label": name });
  const output = html("span");
  input.addEventListener("input", () => {
    const scene = currentScene();
    if (scene) move(input.valueAsNumber, scene);
  });
  const element = html("label", { class: "slider" }, html("span", {}, `${name}: `, output), input);
  /** @type {(size: number, position: number, text: string) => void} */
  const show = (size, position, text) => {
    element.hidden = size < 2;
    input.max = String(size - 1);
    if (!input.matches(":active")) input.valueAsNumber = position;
    output.textContent = input.ariaValueText = text;
  };
  return { name, element, input, show };
}

/**
 * @param {Scene} scene
 * @param {(signal: AbortSignal) => Promise<Partial<Scene>>} fetchChanges
 */
function changeOnceFetched({ result }, fetchChanges) {
  runLatest(async (signal) => {
    try {
      const changes = await fetchChanges(signal);
      if (!signal.aborted && currentScene()?.result === result) changeScene(changes);
    } catch (error) {
      if (!signal.aborted) toast(messageOf(error));
    }
  });
}

/** @param {Scene} scene */
function readSlice(scene) {
  const fixed = variableSliders.map(({ input }) => input.valueAsNumber);
  lookAt(scene, { x: Number(across.value), y: Number(up.value), fixed });
}

/**
 * @param {Scene} scene
 * @param {Slice} slice
 */
export function lookAt(scene, slice) {
  const { fetchSlice } = scene.result;
  if (!fetchSlice) return changeScene({ slice });
  changeOnceFetched(scene, async (signal) => ({
    slice,
    solution: await fetchSlice(sliceOption(scene.solution.states, slice), signal),
    rule: undefined,
  }));
}

const stageSlider = makeSlider("Stage", (stage) => changeScene({ stage }));
const iterationSlider = makeSlider("Iteration", (position, scene) => {
  const { request, model, solution } = scene.result;
  const iteration = position + 1;
  changeOnceFetched(scene, async (signal) => {
    if (iteration === solution.answer.iterations) return { solution, iteration: undefined };
    const reply = await post(
      "/solve",
      request,
      { max_iterations: iteration, include: null },
      { signal },
    );
    return { solution: await readSolution(reply, model), iteration };
  });
});
/** @type {ReturnType<typeof makeSlider>[]} */
let variableSliders = [];

/** @param {Scene} scene */
function showAxes(scene) {
  const { solution, slice } = scene;
  const indices = [...solution.states.variables.keys(), ...(solution.stages ? [STAGE] : [])];
  /** @type {[string, string][]} */
  const choices = indices.map((index) => [String(index), dimensionOf(scene, index).name]);
  byId("axes").hidden =
    choices.length < 2 || !byId("grid-card").hidden || !byId("graph-card").hidden;
  offerChoices(across, choices);
  offerChoices(up, [[String(NO_AXIS), "none"], ...choices]);
  [across.value, up.value] = [String(slice.x), String(slice.y)];
}

/** @param {Scene} scene */
export function showViewpoint(scene) {
  const { result, solution, slice, stage } = scene;
  const { variables } = solution.states;
  showAxes(scene);
  if (
    String(variables.map(({ name }) => name)) !== String(variableSliders.map(({ name }) => name))
  ) {
    variableSliders = variables.map(({ name }) => makeSlider(name, (_, scene) => readSlice(scene)));
    const all = [...variableSliders, stageSlider, iterationSlider];
    byId("sliders").replaceChildren(...all.map(({ element }) => element));
  }
  variables.forEach((variable, index) => {
    const position = slice.fixed[index];
    variableSliders[index].show(variable.size, position, labelText(valueAt(variable, position)));
    variableSliders[index].element.hidden ||= !fixedVariables(slice).includes(index);
  });

  const { first = 0, count = 0 } = solution.stages ?? {};
  stageSlider.show(
    count,
    stage,
    `${formatCount(first + stage)} (the last is ${formatCount(first + count - 1)})`,
  );
  const { iterations, timing } = result.solution.answer;
  const canStep =
    !solution.stages &&
    !result.slice &&
    !result.solution.chances &&
    timing.solve < MOST_STEPPED_SECONDS;
  const iteration = scene.iteration ?? iterations;
  const text = `${formatCount(iteration)} of ${formatCount(iterations)}`;
  iterationSlider.show(canStep ? iterations : 0, iteration - 1, text);
  byId("iteration-note").hidden = scene.iteration === undefined;
  byId("viewpoint").hidden =
    byId("axes").hidden && !byId("sliders").querySelector(":scope > :not([hidden])");
}

for (const [select, other] of [
  [across, up],
  [up, across],
]) {
  select.addEventListener("change", () => {
    const scene = currentScene();
    if (!scene) return;
    // Choosing the other axis's variable swaps the two.
    if (select.value === other.value)
      other.value = String(select === up ? scene.slice.y : scene.slice.x);
    if (!across.value) across.selectedIndex = up.selectedIndex === 1 ? 1 : 0;
    readSlice(scene);
  });
}
