// A heat map on a chart's canvas: a pixel a cell, stretched, with a text in each cell that has room.

/** @import { Scale } from "./heat.js" */

/**
 * Cells go row by row from the bottom left.
 * @typedef {object} HeatMap
 * @property {number} width
 * @property {number} height
 * @property {Float64Array} values NaN leaves a cell empty.
 * @property {Scale} scale
 * @property {(cell: number) => string} text
 * @property {(cell: number) => boolean} isMarked
 * @property {(cell: number) => string} describe
 */

const LEAST_MARKED_PIXELS = 4;
const LEAST_TEXT_HEIGHT = 11;
const MOST_TEXT_CELLS = 900;

/** @type {WeakMap<HeatMap, OffscreenCanvas>} A chart is drawn again at each resize. */
const images = new WeakMap();

/** @param {HeatMap} map */
function imageOf(map) {
  const { width, height, values, scale } = map;
  const known = images.get(map);
  if (known) return known;
  const image = new ImageData(width, height);
  const pixels = image.data;
  values.forEach((value, cell) => {
    if (Number.isNaN(value)) return;
    const at = 4 * ((height - 1 - Math.floor(cell / width)) * width + (cell % width));
    const channels = scale.channels(value);
    for (let i = 0; i < 3; i++) pixels[at + i] = channels[i];
    pixels[at + 3] = 255;
  });
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  images.set(map, canvas);
  return canvas;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {import("chart.js").ChartArea} area
 * @param {HeatMap} map
 */
export function paintMap(context, area, map) {
  const [across, up] = [area.width / map.width, area.height / map.height];
  context.save();
  context.imageSmoothingEnabled = false;
  context.drawImage(imageOf(map), area.left, area.top, area.width, area.height);
  Object.assign(context, { font: "10px system-ui", textAlign: "center", textBaseline: "middle" });
  const hasRoom = up >= LEAST_TEXT_HEIGHT && map.values.length <= MOST_TEXT_CELLS;
  const texts = hasRoom
    ? Array.from(map.values, (value, cell) => (isNaN(value) ? "" : map.text(cell)))
    : [];
  const allFit = [...new Set(texts)].every((text) => context.measureText(text).width < across - 6);
  const corner = Math.min(7, across / 2, up / 2);
  const cells = Math.min(across, up) >= LEAST_MARKED_PIXELS ? map.values : [];
  cells.forEach((value, cell) => {
    if (Number.isNaN(value)) return;
    const left = area.left + (cell % map.width) * across;
    const top = area.bottom - (Math.floor(cell / map.width) + 1) * up;
    context.fillStyle = map.scale.ink(value);
    if (allFit && texts[cell]) context.fillText(texts[cell], left + across / 2, top + up / 2);
    if (map.isMarked(cell))
      context.fill(new Path2D(`M${left} ${top}h${corner}L${left} ${top + corner}z`));
  });
  context.restore();
}
