// How the run closed in on its answer, with other algorithms' runs on the same request laid over it.

import { labelText, nameOf } from "../answer/space.js";
import { latestOnly, sleep } from "../base/async.js";
import { DASHES, chartOn } from "../base/charts.js";
import { byId, html, radioGroup, svg } from "../base/dom.js";
import {
  ALGORITHM_NAMES,
  formatBound,
  formatCount,
  formatSeconds,
  plural,
} from "../base/format.js";
import { isOffered } from "../request/criterion.js";
import { readList } from "../request/options.js";
import { settingsOf } from "../request/settings.js";
import { messageOf, post } from "../server/api.js";

/** @import { Solution } from "../answer/solution.js" */
/** @import { Series } from "../base/charts.js" */
/** @import { Algorithm } from "../base/types.js" */
/** @import { Result } from "../server/solver.js" */
/** @typedef {Solution["answer"]} Run */

const GAUGES = {
  error_bound: { tab: "Bound", axis: "Proven error bound" },
  residual: { tab: "Residual", axis: "Largest change of a value" },
  total_change: { tab: "Summed change", axis: "Sum of the changes" },
  tracked: { tab: "Tracked", axis: "Value of a tracked state" },
};
const RIVAL_SECONDS = 5;
/** Rivals wait for a slider to rest, so as not to slow what it moves. */
const REST_MILLISECONDS = 200;
const QUICK_SECONDS = 0.5;
/** A larger or slower model is compared only when the user asks, each time. */
const MOST_TRANSITIONS_COMPARED = 1e4;
const ALGORITHMS = /** @type {Algorithm[]} */ (Object.keys(ALGORITHM_NAMES));

const draw = chartOn(byId("convergence", HTMLCanvasElement));
const supersede = latestOnly();
const gauge = radioGroup(
  byId("gauges"),
  /** @type {(keyof typeof GAUGES)[]} */ (Object.keys(GAUGES)).map((key) => [key, GAUGES[key].tab]),
  show,
);
const toggles = ALGORITHMS.map(addToggle);

/** @type {Set<Algorithm>} */
const wantedIfQuick = new Set(["value_iteration", "policy_iteration"]);
let wanted = wantedIfQuick;
/** @type {Map<Algorithm, Run | string>} A run, or the reason that there is none. */
const runs = new Map();
/** @type {Result} */
let current;

/**
 * @param {Algorithm} algorithm
 * @param {number} index
 */
function addToggle(algorithm, index) {
  const input = html("input", { type: "checkbox" });
  const line = svg("path", { d: "M0 4h22", "stroke-dasharray": DASHES[index].join(" ") });
  const sample = svg("svg", { class: "sample", viewBox: "0 0 22 8", "aria-hidden": "true" }, line);
  sample.style.color = `var(--series-${index})`;
  const count = html("small");
  const label = html("label", {}, input, sample, ALGORITHM_NAMES[algorithm], count);
  byId("rivals").append(label);
  input.addEventListener("change", () => {
    if (input.checked) wanted.add(algorithm);
    else wanted.delete(algorithm);
    compare();
  });
  return { algorithm, input, label, count };
}

/** @param {Algorithm} algorithm */
function works(algorithm) {
  return isOffered(algorithm, settingsOf(current.request, current));
}

/** @param {Algorithm} algorithm */
function isShown(algorithm) {
  return (
    algorithm === current.solution.answer.algorithm || (wanted.has(algorithm) && works(algorithm))
  );
}

/** @param {Algorithm} algorithm */
function shownRun(algorithm) {
  const run = runs.get(algorithm);
  return isShown(algorithm) && typeof run === "object" ? run : undefined;
}

/**
 * @param {Run} run
 * @returns {Series[]}
 */
function seriesOf({ algorithm, history }) {
  const [key, name, color] = [gauge(), ALGORITHM_NAMES[algorithm], ALGORITHMS.indexOf(algorithm)];
  const steps = history.filter(({ iteration }) => iteration > 0);
  if (key !== "tracked") {
    // A log axis has no place for 0.
    const points = steps.map((step) => ({ x: step.iteration, y: Number(step[key]) || NaN }));
    return [{ label: name, points, color, dash: color }];
  }
  const tracked = readList(current.request, "track").map(labelText);
  if (tracked.length === 0)
    tracked.push(nameOf(current.model.states ?? current.solution.states, 0));
  const isOwn = algorithm === current.solution.answer.algorithm;
  return (steps[0]?.tracked ?? []).map((_, i) => ({
    label: `${isOwn ? "State" : `${name}, state`} ${tracked[i] ?? "tracked by the file"}`,
    points: steps.map((step) => ({ x: step.iteration, y: Number(step.tracked[i] ?? NaN) })),
    color,
    dash: tracked.length > 1 ? i : color,
    isInLegend: isOwn && i < DASHES.length,
  }));
}

/** @param {Algorithm} algorithm */
function remarkOn(algorithm) {
  const [run, name] = [runs.get(algorithm), ALGORITHM_NAMES[algorithm]];
  if (run === undefined) return `Running ${name}…`;
  if (typeof run === "string") return run.replace(/\.?$/, ".");
  if (!run.converged) return `${name} stopped early, with bound ${formatBound(run.error_bound)}.`;
  const isLate = run.history.length > 1 && run.history.at(-2)?.error_bound === null;
  return isLate && gauge() === "error_bound" ? `${name} proves a bound only at its end.` : "";
}

function show() {
  if (!current) return;
  const isTracked = gauge() === "tracked";
  byId("track-field").hidden = !isTracked && readList(current.request, "track").length === 0;
  for (const { algorithm, label, count } of toggles) {
    const run = shownRun(algorithm);
    count.textContent = run ? formatCount(run.iterations) : "";
    label.title = run
      ? `${plural(run.iterations, "iteration")} in ${formatSeconds(run.timing.solve)}`
      : "";
  }
  byId("convergence-note").textContent = ALGORITHMS.filter(isShown).map(remarkOn).join(" ").trim();
  const shown = ALGORITHMS.flatMap((algorithm) => shownRun(algorithm) ?? []);
  const isLong = shown.some(({ iterations }) => iterations > 30);
  draw({
    x: { title: "Iteration", isLog: isLong, name: formatCount },
    y: { title: GAUGES[gauge()].axis, isLog: !isTracked },
    series: shown.flatMap(seriesOf),
  });
}

/**
 * @param {Algorithm} algorithm
 * @param {AbortSignal} signal
 */
async function runRival(algorithm, signal) {
  const options = { algorithm, time_limit: RIVAL_SECONDS, include: null, at: [] };
  const response = await post("/solve", current.request, options, { signal });
  return /** @type {Run} */ (await response.json());
}

/** One run at a time, so that none is slowed by another. */
async function compare(pause = 0) {
  const signal = supersede();
  await sleep(pause);
  if (signal.aborted) return;
  // Quick runs appear together, or the plot would flicker under the slider.
  const impatience = setTimeout(() => signal.aborted || show(), 150);
  for (const algorithm of wanted) {
    if (runs.has(algorithm) || !works(algorithm)) continue;
    const run = await runRival(algorithm, signal).catch(messageOf);
    if (signal.aborted) return;
    runs.set(algorithm, run);
  }
  clearTimeout(impatience);
  show();
}

/** They would only slow the request that has replaced theirs. */
export function stopComparing() {
  supersede();
}

/** @param {Result} result */
export function showConvergence(result) {
  current = result;
  const { answer } = result.solution;
  const isQuick =
    answer.timing.solve < QUICK_SECONDS &&
    result.model.summary.n_transitions <= MOST_TRANSITIONS_COMPARED;
  wanted = isQuick ? wantedIfQuick : new Set();
  runs.clear();
  runs.set(answer.algorithm, answer);
  for (const { algorithm, input, label } of toggles) {
    label.hidden = !works(algorithm);
    input.checked = isShown(algorithm);
    input.disabled = algorithm === answer.algorithm;
  }
  compare(REST_MILLISECONDS);
}
