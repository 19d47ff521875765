// A grid's values as a heat map, with the policy's arrows; a click paints a cell. A large map is
// one pixel a cell on a canvas, under a lattice of buttons that each show the cell at their centre.

import { choiceText, wordsFor } from "../answer/names.js";
import { atStage, choicesAt, noiseOf } from "../answer/solution.js";
import { byId, html, icon, radioGroup } from "../base/dom.js";
import { formatProved } from "../base/format.js";
import { heatScale } from "../base/heat.js";
import { readMap, withCell } from "../request/map.js";
import { change, current } from "../request/work.js";

/** @import { Scale } from "../base/heat.js" */
/** @import { Scene } from "./scene.js" */

/** @type {Record<string, { name: string, outline: string, channels?: number[] }>} */
const KINDS = {
  H: { name: "hole", outline: "m6 6 8 8m0-8-8 8", channels: [42, 50, 64] },
  "#": { name: "wall", outline: "M3 5h14v10H3zm0 5h14M8 5v5m4 0v5", channels: [150, 158, 170] },
  G: { name: "goal", outline: "M6 17V3.5h9l-2 3.2 2 3.3H6", channels: [255, 195, 77] },
  S: { name: "start", outline: "M13 6c-1-2-6-2-6 1s6 2 6 6-5 3-6.5 1" },
  F: { name: "ice", outline: "" },
};
const ARROWS = [
  "M16 10H4m5-5-5 5 5 5",
  "M10 4v12m-5-5 5 5 5-5",
  "M4 10h12m-5-5 5 5-5 5",
  "M10 16V4M5 9l5-5 5 5",
];
/** From the middle, for a cell with several equally good actions. */
const SPOKES = [
  "M10 10H2m3-3-3 3 3 3",
  "M10 10v8m-3-3 3 3 3-3",
  "M10 10h8m-3-3 3 3-3 3",
  "M10 10V2M7 5l3-3 3 3",
];
const MOST_BUTTONS_ACROSS = 32;
const SAMPLES_ACROSS = 20;

const board = byId("grid");
const lattice = byId("grid-cells");
const canvas = byId("grid-heat", HTMLCanvasElement);
const brush = radioGroup(
  byId("brushes"),
  Object.entries(KINDS).map(([kind, { name, outline }]) => [
    kind,
    html("span", { class: `swatch ${name}` }, icon(outline)),
    name[0].toUpperCase() + name.slice(1),
  ]),
);

/** @type {string[]} */
let map = [];
let [across, down] = [0, 0];

/**
 * @param {number} x From 0 to 1 across the map.
 * @param {number} y
 */
function cellAt(x, y) {
  /** @type {(share: number, count: number) => number} */
  const index = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));
  return { row: index(y, map.length), column: index(x, map[0].length) };
}

/** @param {number} index */
function cellOfButton(index) {
  return cellAt(((index % across) + 0.5) / across, (Math.floor(index / across) + 0.5) / down);
}

/**
 * @param {string} cells
 * @param {Float64Array} values
 * @param {Scale} scale
 */
function drawHeat(cells, values, scale) {
  const image = new ImageData((canvas.width = map[0].length), (canvas.height = map.length));
  const pixels = image.data.fill(255);
  values.forEach((value, state) => {
    const channels = KINDS[cells[state]].channels ?? scale.channels(value);
    for (let i = 0; i < 3; i++) pixels[4 * state + i] = channels[i];
  });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/**
 * @param {HTMLElement} button
 * @param {number} index
 * @param {Scene} scene
 * @param {Float64Array} values
 * @param {Scale} scale
 */
function drawButton(button, index, scene, values, scale) {
  const { solution, stage } = scene;
  const { row, column } = cellOfButton(index);
  const state = row * map[0].length + column;
  const { name, outline, channels } = KINDS[map[row][column]];
  const value = values[state];
  const worth = (/** @type {number} */ digits) => formatProved(value, noiseOf(solution), digits);
  /** @param {number} digits */
  const describe = (digits) =>
    channels
      ? `State ${state}: ${name}`
      : `State ${state}: ${name}, ${wordsFor(solution).value.toLowerCase()} ${worth(digits)}, go ${choiceText(scene, state, stage)}`;
  button.title = describe(6);
  button.ariaLabel = describe(3);
  button.className = name;
  button.style.setProperty("--heat", `rgb(${scale.channels(value)})`);
  button.style.setProperty("--ink", scale.ink(value));
  const choices = choicesAt(solution, state, stage);
  const arrows = choices.map((action) => (choices.length > 1 ? SPOKES : ARROWS)[action]);
  button.replaceChildren(icon(channels ? outline : arrows.join("")));
  if (!channels) button.append(html("span", {}, worth(3)));
}

/** Buttons are kept where the shape allows, so that the focus stays. */
function shapeLattice() {
  const [width, height] = [map[0].length, map.length];
  const side = Math.max(width, height);
  const stride = side > MOST_BUTTONS_ACROSS ? side / SAMPLES_ACROSS : 1;
  [across, down] = [Math.ceil(width / stride), Math.ceil(height / stride)];
  byId("grid-card").classList.toggle("wide", width > 1.5 * height);
  board.classList.toggle("sampled", stride > 1);
  board.style.setProperty("--across", String(across));
  board.style.setProperty("--shape", String(stride > 1 ? across / down : width / height));
  if (lattice.children.length === across * down) return;
  const buttons = Array.from({ length: across * down }, (_, i) =>
    html("button", { tabindex: i ? -1 : 0 }),
  );
  lattice.replaceChildren(...buttons);
}

function buttons() {
  return [...lattice.querySelectorAll("button")];
}

/**
 * @param {Scene} scene
 * @returns {boolean} Whether the model is a grid.
 */
export function showGrid(scene) {
  const { result, solution, stage } = scene;
  map = readMap(result.request) ?? [];
  byId("grid-card").hidden = map.length === 0;
  if (map.length === 0) return false;
  const cells = map.join("");
  const values = atStage(solution, solution.values, stage);
  const open = values.map((value, state) => (KINDS[cells[state]].channels ? NaN : value));
  const scale = heatScale(open, wordsFor(solution).value, noiseOf(solution));
  byId("grid-scale").replaceChildren(...scale.legend());
  shapeLattice();
  drawHeat(cells, values, scale);
  buttons().forEach((button, index) => drawButton(button, index, scene, values, scale));
  return true;
}

/** @param {MouseEvent} event */
function clickedCell(event) {
  const byKeyboard = event.detail === 0;
  if (byKeyboard || !board.classList.contains("sampled")) {
    const index = buttons().findIndex((button) => event.composedPath().includes(button));
    return index < 0 ? undefined : cellOfButton(index);
  }
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return cellAt((event.clientX - left) / width, (event.clientY - top) / height);
}

lattice.addEventListener("click", (event) => {
  const cell = clickedCell(event);
  if (!cell) return;
  const isPainted = readMap(current())?.[cell.row]?.[cell.column] === brush();
  change(withCell(current(), cell.row, cell.column, isPainted ? "F" : brush()));
});
lattice.addEventListener("focusin", ({ target }) => {
  for (const button of buttons()) button.tabIndex = button === target ? 0 : -1;
});
lattice.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!step) return;
  event.preventDefault();
  const all = buttons();
  all[all.findIndex((button) => button === event.target) + step]?.focus();
});
