// The card that questions an answer. Each question is a form, a request, and a way to show its reply.

import { latestOnly } from "../base/async.js";
import { byId, html, radioGroup } from "../base/dom.js";
import { makeFigure } from "../base/figure.js";
import { messageOf, post } from "../server/api.js";
import { changeScene, currentScene } from "../views/scene.js";
import { frontierQuestion } from "./frontier.js";
import { parameterQuestion } from "./parameter.js";
import { ruleQuestion } from "./rule.js";
import { simulationQuestion } from "./simulation.js";
import { sweepQuestion } from "./sweep.js";

/** @import { Figure } from "../base/figure.js" */
/** @import { Options } from "../base/types.js" */
/** @import { Scene } from "../views/scene.js" */

/**
 * @typedef {object} Findings
 * @property {Node[]} nodes
 * @property {(scene: Scene) => Figure[]} figures
 * @property {string} [status] Of the reply.
 * @property {Scene["rule"]} [rule]
 */

/** @typedef {(path: string, options: Options, attached?: Options) => Promise<Response>} Call */

/**
 * @typedef {object} Question
 * @property {string} tab
 * @property {string} button
 * @property {HTMLElement} fields
 * @property {(scene: Scene) => string} text
 * @property {(scene: Scene) => string | void} prepare Fills the fields, or says why it cannot be asked.
 * @property {(scene: Scene, call: Call) => Promise<Findings>} ask
 */

const SECONDS = 10;
const QUESTIONS = [
  parameterQuestion,
  ruleQuestion,
  simulationQuestion,
  frontierQuestion,
  sweepQuestion,
];

const form = byId("question-form");
const findings = byId("findings");
const button = byId("ask", HTMLButtonElement);
const supersede = latestOnly();
const tab = radioGroup(
  byId("questions"),
  QUESTIONS.map(({ tab }, index) => [String(index), tab]),
  pose,
);

/** @type {ReturnType<typeof makeFigure>[]} */
const figures = [];
/** @type {Findings | undefined} */
let found;
/** @type {Scene | undefined} */
let last;

/** @param {Scene} scene */
function drawFigures(scene) {
  const wanted = found?.figures(scene) ?? [];
  while (figures.length < wanted.length) {
    figures.push(makeFigure(`question-chart-${figures.length}`));
    byId("question-figures").append(figures[figures.length - 1].element);
  }
  figures.forEach(({ element }, index) => (element.hidden = index >= wanted.length));
  wanted.forEach((figure, index) => figures[index].draw(figure));
}

/** Findings must never stand beside a question that they do not answer. */
function clear() {
  supersede();
  found = undefined;
  findings.replaceChildren();
  for (const { element } of figures) element.hidden = true;
  if (currentScene()?.rule) changeScene({ rule: undefined });
}

function pose() {
  clear();
  const [scene, question] = [currentScene(), QUESTIONS[Number(tab())]];
  if (!scene) return;
  for (const { fields } of QUESTIONS) fields.hidden = fields !== question.fields;
  const obstacle = question.prepare(scene);
  byId("question-text").textContent = obstacle || question.text(scene);
  button.textContent = question.button;
  button.disabled = Boolean(obstacle);
  if (question !== ruleQuestion && scene.edits) changeScene({ edits: undefined });
}

async function ask() {
  clear();
  const [signal, scene] = [supersede(), currentScene()];
  if (!scene) return;
  const quickest = {
    algorithm: "auto",
    max_iterations: null,
    include: null,
    track: null,
    time_limit: SECONDS,
  };
  /** @type {Call} */
  const call = (path, options, attached) =>
    post(path, scene.result.request, { ...quickest, ...options }, { signal, attached });
  findings.replaceChildren(html("p", { class: "caption" }, "Working…"));
  try {
    const reply = await QUESTIONS[Number(tab())].ask(scene, call);
    if (signal.aborted) return;
    found = reply;
    findings.replaceChildren(...reply.nodes);
    if (reply.status === "time_limit") {
      findings.append(html("p", { class: "problem" }, `It was stopped after ${SECONDS} seconds.`));
    }
    changeScene({ rule: reply.rule });
  } catch (error) {
    if (!signal.aborted)
      findings.replaceChildren(html("p", { class: "problem" }, messageOf(error)));
  }
}

/** @param {Scene} scene */
export function showQuestions(scene) {
  const before = last;
  last = scene;
  if (scene.result !== before?.result) pose();
  else if (scene.edits?.size && scene.edits !== before.edits) ask();
  else if (found?.rule && !scene.rule) clear();
  else drawFigures(scene);
}

button.before(...QUESTIONS.map(({ fields }) => fields));
form.addEventListener("input", clear);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  // The browser's own check would let an empty field of another question block this one, unseen.
  const fields = [...form.querySelectorAll("input")].filter((one) => !one.closest("[hidden]"));
  if (fields.every((one) => one.reportValidity())) ask();
});
