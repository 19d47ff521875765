// A small model as a graph of its states, with the transitions of the chosen actions.

import { choiceText, wordsFor } from "../answer/names.js";
import { NO_ACTION, actionAt, atStage, noiseOf } from "../answer/solution.js";
import { memberFinder, nameOf } from "../answer/space.js";
import { byId, svg } from "../base/dom.js";
import { formatNumber, formatProved, shorten } from "../base/format.js";
import { heatScale } from "../base/heat.js";
import { curveBetween, freeSpot, loopOn, ringLayout } from "./graph-layout.js";

/** @import { Box, Point } from "./graph-layout.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{ from: number, to: number, chance: number }} Edge Chance 0: only other actions. */
/** @typedef {{ name: string, detail: string, tip: string, fill: string, ink: string }} Node */
/** @typedef {{ nodes: Node[], edges: Edge[], hasChances: boolean }} Graph */

const MOST_STATES = 24;
const MOST_ROOMY_NODES = 8;
const MOST_LABELLED_EDGES = 14;
const MOST_EDGES_WITH_OTHERS = 30;
const MOST_CHARACTERS = 12;
const CHARACTER_WIDTH = 7.2;
const card = byId("graph-card");
const figure = byId("graph");

/** @type {Graph | undefined} */
let graph;

/**
 * The end of an episode is one more node, after the states.
 * @param {Scene} scene
 */
function edgesOf({ model, solution, stage }) {
  const [findState, findAction] = [solution.states, solution.actions].map(memberFinder);
  /** @type {Map<string, Edge>} */
  const edges = new Map();
  for (const { state, action, next, probabilities } of model.summary.pairs ?? []) {
    const from = findState(state);
    const isChosen = findAction(action) === actionAt(solution, from, stage);
    next.forEach((label, i) => {
      const to = label === null ? solution.states.count : findState(label);
      const key = `${from} ${to}`;
      if (isChosen || !edges.has(key))
        edges.set(key, { from, to, chance: isChosen ? probabilities[i] : 0 });
    });
  }
  return [...edges.values()].filter(({ chance }) => chance || edges.size <= MOST_EDGES_WITH_OTHERS);
}

/**
 * @param {Scene} scene
 * @param {Float64Array} values
 * @param {import("../base/heat.js").Scale} scale
 * @returns {Node[]}
 */
function nodesOf(scene, values, scale) {
  const { solution, stage } = scene;
  const prefix = solution.actions.variables.some(({ values }) => values) ? "" : "action ";
  return Array.from(values, (value, state) => {
    const name = nameOf(solution.states, state);
    const isTerminal = actionAt(solution, state, stage) === NO_ACTION;
    const detail = isTerminal ? "terminal" : prefix + choiceText(scene, state, stage);
    const worth = `${wordsFor(solution).value.toLowerCase()} ${formatProved(value, noiseOf(solution))}`;
    const tip = `State ${name}: ${detail}, ${worth}`;
    return { name, detail, tip, fill: `rgb(${scale.channels(value)})`, ink: scale.ink(value) };
  });
}

/**
 * @param {Node} node
 * @param {Box} box
 */
function drawNode({ name, detail, tip, fill, ink }, { x, y, width, height }) {
  const group = svg(
    "g",
    { class: "node", transform: `translate(${x} ${y})`, role: "img" },
    svg("title", {}, tip),
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 9 }),
    svg("text", { class: "name", y: -height / 5 }, shorten(name, MOST_CHARACTERS)),
    svg("text", { y: height / 5 }, shorten(detail, MOST_CHARACTERS)),
  );
  group.style.setProperty("--heat", fill);
  group.style.setProperty("--ink", ink);
  return group;
}

/**
 * @param {Graph} graph
 * @param {Box[]} boxes
 * @param {Point} centre
 */
function drawEdges({ edges, hasChances }, boxes, centre) {
  const isLabelled =
    hasChances && edges.filter(({ chance }) => chance).length <= MOST_LABELLED_EDGES;
  const [paths, labels] = [svg("g"), svg("g", { class: "chances", "aria-hidden": "true" })];
  /** @type {Point[]} */
  const taken = [];
  for (const { from, to, chance } of edges) {
    const { path, spots } =
      from === to
        ? loopOn(boxes[from], centre, boxes.length > MOST_ROOMY_NODES)
        : curveBetween(boxes[from], boxes[to], centre);
    const kind = chance ? "chosen" : "other";
    const look = {
      class: kind,
      "stroke-width": 1 + chance,
      "marker-end": `url(#${kind}-tip)`,
    };
    const tip = chance && hasChances ? [svg("title", {}, `Chance ${formatNumber(chance)}`)] : [];
    paths.append(svg("path", { d: path, ...look }, ...tip));
    const spot = chance && isLabelled ? freeSpot(spots, taken) : undefined;
    if (!spot) continue;
    taken.push(spot);
    labels.append(svg("text", spot, formatNumber(chance, 3)));
  }
  return [paths, labels];
}

/** @param {string} kind */
function arrowTip(kind) {
  const size = { markerWidth: 9, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  const marker = svg("marker", { id: `${kind}-tip`, refX: 6, refY: 4, orient: "auto", ...size });
  marker.append(svg("path", { d: "M0 0 9 4 0 8z" }));
  return marker;
}

function draw() {
  if (!graph || !figure.clientWidth) return;
  const { nodes } = graph;
  const longest = Math.max(...nodes.flatMap(({ name, detail }) => [name.length, detail.length]));
  const isCrowded = nodes.length > MOST_ROOMY_NODES;
  const size = {
    width: Math.min(longest, MOST_CHARACTERS) * CHARACTER_WIDTH + (isCrowded ? 2 : 12),
    height: isCrowded ? 32 : 44,
  };
  const { boxes, centre, width, height } = ringLayout(
    nodes.length,
    size,
    Math.min(figure.clientWidth, 620),
    350,
  );
  figure.replaceChildren(
    svg(
      "svg",
      { class: isCrowded ? "graph crowded" : "graph", viewBox: `0 0 ${width} ${height}`, width },
      svg("defs", {}, arrowTip("chosen"), arrowTip("other")),
      ...drawEdges(graph, boxes, centre),
      ...nodes.map((node, i) => drawNode(node, boxes[i])),
    ),
  );
}

/**
 * @param {Scene} scene
 * @returns {boolean} Whether the model is drawn so. One with variables has a better picture.
 */
export function showGraph(scene) {
  const { solution, stage, model } = scene;
  const { form, n_states: count, pairs } = model.summary;
  card.hidden =
    form === "grid" || count > MOST_STATES || !pairs || solution.states.kind !== "labels";
  graph = undefined;
  if (card.hidden) return false;
  const values = atStage(solution, solution.values, stage);
  const scale = heatScale(values, wordsFor(solution).value, noiseOf(solution));
  // The chances that are listed are not those that nature picks.
  const hasChances = !solution.answer.nature;
  graph = { nodes: nodesOf(scene, values, scale), edges: edgesOf(scene), hasChances };
  if (graph.edges.some(({ to }) => to === count)) {
    const colors = { fill: "var(--sunken)", ink: "var(--text)" };
    graph.nodes.push({ name: "end", detail: "done", tip: "The end of the episode", ...colors });
  }
  byId("graph-scale").replaceChildren(...scale.legend());
  draw();
  return true;
}

new ResizeObserver(() => requestAnimationFrame(draw)).observe(figure);
