// A small model as a graph of its states, with the transitions of the chosen actions.

import { byId, svg } from "./dom.js";
import { formatNumber, shorten } from "./format.js";
import { curveBetween, freeSpot, loopOn, ringLayout } from "./graph-layout.js";
import { heatScale } from "./heat.js";
import { actionName } from "./names.js";
import { NO_ACTION, findState, nameAt } from "./solution.js";

/** @import { Box, Point } from "./graph-layout.js" */
/** @import { Result } from "./solver.js" */

/** @typedef {{ from: number, to: number, chance: number }} Edge Chance 0: only other actions. */
/** @typedef {{ name: string, detail: string, tip: string, fill: string, ink: string }} Node */

const MOST_STATES = 24;
const MOST_ROOMY_NODES = 8;
const MOST_LABELLED_EDGES = 14;
const MOST_EDGES_WITH_OTHERS = 30;
const MOST_CHARACTERS = 12;
const CHARACTER_WIDTH = 7.2;
const card = byId("graph-card");
const figure = byId("graph");

/** @type {{ nodes: Node[], edges: Edge[] } | undefined} */
let graph;

/**
 * The end of an episode is one more node, after the states.
 * @param {Result} result
 */
function edgesOf({ model, solution }) {
  /** @type {Map<string, Edge>} */
  const edges = new Map();
  for (const { state, action, next, probabilities } of model.summary.pairs ?? []) {
    const from = findState(solution, String(state));
    const isChosen = String(action) === nameAt(solution.answer.actions, solution.policy[from]);
    next.forEach((label, i) => {
      const to = label === null ? solution.values.length : findState(solution, String(label));
      const key = `${from} ${to}`;
      if (isChosen || !edges.has(key))
        edges.set(key, { from, to, chance: isChosen ? probabilities[i] : 0 });
    });
  }
  return [...edges.values()].filter(({ chance }) => chance || edges.size <= MOST_EDGES_WITH_OTHERS);
}

/**
 * @param {Result} result
 * @param {import("./heat.js").HeatScale} scale
 * @returns {Node[]}
 */
function nodesOf(result, scale) {
  const { answer, values, policy } = result.solution;
  const prefix = answer.actions ? "" : "action ";
  return Array.from(values, (value, state) => {
    const name = nameAt(answer.states, state);
    const detail =
      policy[state] === NO_ACTION ? "terminal" : prefix + actionName(result, policy[state]);
    const tip = `State ${name}: ${detail}, value ${formatNumber(value)}`;
    return { name, detail, tip, fill: scale.fill(value), ink: scale.ink(value) };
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
 * @param {Edge[]} edges
 * @param {Box[]} boxes
 * @param {Point} centre
 */
function drawEdges(edges, boxes, centre) {
  const isLabelled = edges.filter(({ chance }) => chance).length <= MOST_LABELLED_EDGES;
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
    const tip = chance ? [svg("title", {}, `Chance ${formatNumber(chance)}`)] : [];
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
  const { nodes, edges } = graph;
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
      ...drawEdges(edges, boxes, centre),
      ...nodes.map((node, i) => drawNode(node, boxes[i])),
    ),
  );
}

/** @param {Result} result */
export function showGraph(result) {
  const { form, n_states: count, pairs } = result.model.summary;
  card.hidden = form === "grid" || count > MOST_STATES || !pairs;
  graph = undefined;
  if (card.hidden) return;
  const scale = heatScale(result.solution.values);
  graph = { nodes: nodesOf(result, scale), edges: edgesOf(result) };
  if (graph.edges.some(({ to }) => to === count)) {
    const colors = { fill: "var(--sunken)", ink: "var(--text)" };
    graph.nodes.push({ name: "end", detail: "done", tip: "The end of the episode", ...colors });
  }
  byId("graph-scale").replaceChildren(...scale.legend());
  draw();
}

new ResizeObserver(() => requestAnimationFrame(draw)).observe(figure);
