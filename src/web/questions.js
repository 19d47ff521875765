// The card that questions an answer. Each question is a request, and a way to show its reply.

import { latestOnly, messageOf, post } from "./api.js";
import { chartOn } from "./charts.js";
import { byId, html, radioGroup } from "./dom.js";
import { ruleQuestion } from "./question-rule.js";
import { simulationQuestion } from "./question-simulation.js";
import { sweepQuestion } from "./question-sweep.js";
import { parseReply } from "./solution.js";
import { withOptions } from "./source.js";

/** @import { Result } from "./solver.js" */

/**
 * @typedef {object} Question
 * @property {string} tab
 * @property {string} text
 * @property {string} button
 * @property {string} path
 * @property {HTMLElement} [field]
 * @property {(result: Result) => boolean} prepare False if the model is too large for it.
 * @property {(result: Result) => import("./types.js").Options} options
 * @property {(reply: never, result: Result) => Findings} read
 */

/** @typedef {{ nodes: Node[], plot: import("./charts.js").Plot }} Findings */

const SECONDS = 10;
const QUESTIONS = [sweepQuestion, simulationQuestion, ruleQuestion];

const findings = byId("findings");
const button = byId("ask", HTMLButtonElement);
const draw = chartOn(byId("question-chart", HTMLCanvasElement));
const supersede = latestOnly();
const tab = radioGroup(
  byId("questions"),
  QUESTIONS.map(({ tab }, index) => [String(index), tab]),
  pose,
);

/** @type {Result} */
let current;

/** @param {string} text */
function say(text) {
  findings.replaceChildren(html("p", { class: "caption" }, text));
}

function pose() {
  supersede();
  const question = QUESTIONS[Number(tab())];
  for (const { field } of QUESTIONS) field?.toggleAttribute("hidden", field !== question.field);
  byId("question-text").textContent = question.text;
  byId("question-plot").hidden = true;
  findings.replaceChildren();
  button.textContent = question.button;
  button.disabled = !question.prepare(current);
  if (button.disabled) say(`This model is too large for that here: call ${question.path} itself.`);
}

async function ask() {
  const [signal, question] = [supersede(), QUESTIONS[Number(tab())]];
  const source = withOptions(current.source, question.options(current));
  const quickest = { algorithm: "auto", max_iterations: null, include: null, time_limit: SECONDS };
  say("Working…");
  try {
    const reply = parseReply(await (await post(question.path, source, quickest, signal)).text());
    const { nodes, plot } = question.read(/** @type {never} */ (reply), current);
    findings.replaceChildren(...nodes);
    if (reply.status === "time_limit") {
      findings.append(html("p", { class: "problem" }, `It was stopped after ${SECONDS} seconds.`));
    }
    byId("question-plot").hidden = false;
    draw(plot);
  } catch (error) {
    if (signal.aborted) return;
    byId("question-plot").hidden = true;
    findings.replaceChildren(html("p", { class: "problem" }, messageOf(error)));
  }
}

/** @param {Result} result */
export function offerQuestions(result) {
  current = result;
  pose();
}

byId("question-form").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});
