// Connects the request to the inputs that show it and to the solver, and the answer to the views.

import { paced } from "./base/async.js";
import { byId } from "./base/dom.js";
import { abandonTyping } from "./base/fields.js";
import { showOptions } from "./inputs/controls.js";
import { showText } from "./inputs/editor.js";
import { showMeasures } from "./inputs/measures.js";
import { showParameters } from "./inputs/parameters.js";
import { showOrigin, startPicker } from "./inputs/picker.js";
import { showProblem } from "./inputs/problem.js";
import { offerProperties, showProperty } from "./inputs/property.js";
import { showQuery } from "./inputs/query.js";
import { showStates } from "./inputs/states.js";
import { showSteps } from "./inputs/toolbar.js";
import { showQuestions } from "./questions/questions.js";
import { startPages } from "./reference/pages.js";
import { USUAL_GAMMA } from "./request/criterion.js";
import { withOptions } from "./request/options.js";
import { amend, current, onRequest } from "./request/work.js";
import { isAbout, messageOf } from "./server/api.js";
import { hideProgress } from "./server/progress.js";
import { describe, solve } from "./server/solver.js";
import { showConvergence, stopComparing } from "./views/convergence.js";
import { offerDownloads } from "./views/downloads.js";
import { showPictures } from "./views/pictures.js";
import { onScene, resultFor, showResult } from "./views/scene.js";
import { showSummary } from "./views/summary.js";
import { showTable } from "./views/table.js";
import { showViewpoint } from "./views/viewpoint.js";

/** @import { Request } from "./request/request.js" */

const TYPING_MILLISECONDS = 400;
const INPUTS = [
  showOrigin,
  showText,
  showQuery,
  showOptions,
  showStates,
  showProperty,
  showParameters,
  showMeasures,
  showSteps,
];
const page = byId("solver-page");
const placeholder = byId("no-answer");
const runLatest = paced();
let shownId = NaN;

/**
 * An answer that is not this request's stays, dimmed and out of reach, unless it is another model's.
 * @param {"solved" | "solving" | "stale" | "failed"} state
 */
function showState(state) {
  const isOwn = resultFor(current()) !== undefined;
  page.dataset.state = state;
  placeholder.hidden = isOwn && state !== "failed";
  for (const id of ["answer", "details"]) byId(id).hidden = !isOwn;
  for (const part of page.querySelectorAll("[data-of-answer]")) {
    part.toggleAttribute("inert", state === "stale" || state === "failed");
  }
  byId("answer").ariaBusy = String(state === "solving" || state === "stale");
}

/** @param {import("./server/solver.js").Result} result */
function showAnswer(result) {
  const isCurrent = result.request === current();
  // The charts take their sizes from the page, so they must be in it before they are drawn.
  byId("answer").hidden = byId("details").hidden = false;
  for (const show of [showSummary, offerDownloads, showResult, showConvergence]) show(result);
  showState(isCurrent ? "solved" : "solving");
  for (const show of [showOptions, showMeasures]) show(current());
  if (isCurrent) showProblem();
}

/**
 * @param {Request} request
 * @param {unknown} error
 */
function showFailure(request, error) {
  const isTable = request.parts.every(({ kind }) => kind === "other") || request.parts.length > 1;
  if (isTable && isAbout(error, "gamma") && !("gamma" in request.query)) {
    // A table has no place for a gamma, so it gets one rather than a refusal.
    return amend(withOptions(request, { gamma: USUAL_GAMMA }));
  }
  placeholder.textContent = `No answer: ${messageOf(error)}`;
  showState("failed");
  showProblem(error);
}

/** @param {AbortSignal} signal */
async function run(signal) {
  const request = current();
  hideProgress();
  try {
    const model = await describe(request, signal);
    offerProperties(model.summary.properties ?? []);
    const result = await solve(request, model, signal);
    if (!signal.aborted && request.id === current().id) showAnswer(result);
  } catch (error) {
    if (!signal.aborted && request === current()) showFailure(request, error);
  }
  if (!signal.aborted) hideProgress();
}

onRequest((request, isTyping) => {
  if (request.id !== shownId) {
    abandonTyping();
    showProblem();
    offerProperties([]);
  }
  shownId = request.id;
  stopComparing();
  for (const show of INPUTS) show(request);
  placeholder.textContent = "Solving…";
  showState(isTyping || page.dataset.state === "failed" ? "stale" : "solving");
  runLatest(run, isTyping ? TYPING_MILLISECONDS : 0);
});
for (const show of [showPictures, showViewpoint, showTable, showQuestions]) onScene(show);
startPages();
startPicker();
