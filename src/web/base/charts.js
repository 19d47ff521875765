// Chart.js, in the page's theme. A chart is described in a few terms, and drawn again when the
// theme changes.

import { formatNumber, shorten } from "./format.js";
import { paintMap } from "./heat-map.js";
import { onThemeChange, themeColor } from "./theme.js";

/** @import { ChartConfiguration, ChartDataset, Plugin } from "chart.js" */
/** @typedef {{ x: number, y: number }} Point */

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {Point[]} points
 * @property {number} color An index into the palette.
 * @property {number} [dash] An index into the dash patterns.
 * @property {boolean} [isInLegend]
 * @property {"steps" | "dots" | "rings"} [look] In place of a plain line.
 */

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {boolean} [isLog]
 * @property {(value: number) => string} [name] For an axis of whole numbers, such as states.
 * @property {number} [size] It then has places for 0 to this count less one.
 */

/**
 * @typedef {object} Plot
 * @property {Axis} x
 * @property {Axis} y
 * @property {Series[]} series
 * @property {boolean} [hasBars] Instead of lines. The series' bars share their places.
 * @property {import("./heat-map.js").HeatMap} [map] Drawn over the places of both axes.
 * @property {number[]} [marks] Places on the x axis for upright lines.
 */

const { Chart } = /** @type {{ Chart: typeof import("chart.js").Chart }} */ (
  /** @type {unknown} */ (window)
);

export const PALETTE_SIZE = 7;
/** So that no two lines differ by colour alone. */
export const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3], [4, 4], [12, 5], [1, 5]];
const MOST_MARKED_POINTS = 40;
const MOST_TICKS = 16;

/**
 * @param {Series} series
 * @returns {ChartDataset<"line" | "bar", Point[]>}
 */
function toDataset({ label, points, color, dash = 0, look }) {
  const paint = themeColor(`series-${color % PALETTE_SIZE}`);
  const data = points.filter(({ y }) => Number.isFinite(y));
  const hasLine = look !== "dots" && look !== "rings";
  const isSparse = data.length <= MOST_MARKED_POINTS;
  return {
    label: shorten(label, 40),
    data,
    borderColor: paint,
    backgroundColor: look === "rings" ? "transparent" : paint,
    borderDash: DASHES[dash % DASHES.length],
    pointRadius: hasLine && data.length > 1 ? (isSparse ? 2.5 : 0) : isSparse ? 4 : 2,
    pointBorderWidth: look === "rings" ? 2 : 1,
    showLine: hasLine,
    stepped: look === "steps" && "middle",
    clip: 6,
    maxBarThickness: 44,
  };
}

/**
 * @param {Axis} axis
 * @param {number} value
 */
function tickText({ isLog, name, size = Infinity }, value) {
  if (isLog)
    return Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9
      ? formatNumber(value)
      : null;
  if (name) return Number.isInteger(value) && value < size ? shorten(name(value), 12) : null;
  return formatNumber(value);
}

/** @param {Axis} axis */
function toScale(axis) {
  const color = themeColor("muted");
  return {
    type: axis.isLog ? /** @type {const} */ ("logarithmic") : /** @type {const} */ ("linear"),
    title: { display: true, text: axis.title, color },
    grid: { color: themeColor("faint"), drawBorder: false, drawTicks: false },
    ticks: {
      color,
      padding: 6,
      maxRotation: 0,
      autoSkipPadding: 14,
      callback: (/** @type {string | number} */ value) => tickText(axis, Number(value)),
    },
  };
}

/**
 * Each place is as wide as the others, also at the ends, and has its tick in the middle.
 * @param {Axis} axis
 * @param {number} size
 */
function toPlaces(axis, size) {
  const least = size / MOST_TICKS;
  const decade = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const ticks = Array.from({ length: Math.ceil(size / step) }, (_, i) => ({ value: i * step }));
  return {
    ...toScale(axis),
    min: -0.5,
    max: size - 0.5,
    offset: false,
    grid: { display: false, drawBorder: false, offset: false },
    afterBuildTicks: (/** @type {import("chart.js").Scale} */ scale) => (scale.ticks = ticks),
  };
}

/** @param {Plot} plot */
function toScales({ x, y, hasBars }) {
  // Where the range ends at the data, so do the ticks, which suits only a count of iterations.
  const bounds = x.name ? /** @type {const} */ ("data") : /** @type {const} */ ("ticks");
  return {
    x: x.size ? { ...toPlaces(x, x.size), stacked: hasBars } : { ...toScale(x), bounds },
    y: y.size ? toPlaces(y, y.size) : toScale(y),
  };
}

/**
 * @param {() => Plot} shown
 * @returns {Plugin<"line" | "bar">}
 */
function backdrop(shown) {
  return {
    id: "backdrop",
    beforeDatasetsDraw({ ctx, chartArea, scales }) {
      const { map, marks = [] } = shown();
      if (map) paintMap(ctx, chartArea, map);
      ctx.fillStyle = themeColor("muted");
      for (const x of marks) {
        ctx.fillRect(scales.x.getPixelForValue(x), chartArea.top, 1, chartArea.height);
      }
    },
  };
}

/**
 * @param {Plot} plot
 * @returns {ChartConfiguration<"line" | "bar", Point[]>}
 */
function toConfiguration(plot) {
  const { x, y, series, hasBars: bars } = plot;
  const hasRings = series.some(({ look }) => look === "rings");
  return {
    type: bars ? "bar" : "line",
    data: { datasets: series.map(toDataset) },
    options: {
      animation: false,
      parsing: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false },
      elements: { line: { borderWidth: 2, borderJoinStyle: "round" }, bar: { borderRadius: 3 } },
      scales: toScales(plot),
      plugins: {
        legend: {
          display: series.some(({ isInLegend }) => isInLegend),
          align: "end",
          labels: {
            color: themeColor("text"),
            usePointStyle: hasRings,
            boxWidth: bars || hasRings ? 9 : 22,
            boxHeight: bars || hasRings ? 9 : 0,
            filter: ({ datasetIndex }) => series[datasetIndex ?? 0].isInLegend ?? false,
          },
        },
        tooltip: {
          callbacks: {
            title: ([{ parsed }]) =>
              `${x.title} ${shorten((x.name ?? formatNumber)(parsed.x), 40)}`,
            label: ({ dataset, parsed }) =>
              ` ${dataset.label}: ${(y.name ?? formatNumber)(parsed.y)}`,
          },
        },
      },
    },
  };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @returns {(plot: Plot) => void} Draws on it.
 */
export function chartOn(canvas) {
  /** @type {Plot} */
  let shown;
  /** @type {import("chart.js").Chart<"line" | "bar", Point[]> | undefined} */
  let chart;
  /** @param {Plot} plot */
  function draw(plot) {
    const keepsType = chart && !plot.hasBars === !shown.hasBars;
    const configuration = toConfiguration((shown = plot));
    // Making a chart anew takes several times as long as updating it.
    if (chart && keepsType) {
      Object.assign(chart, { data: configuration.data, options: configuration.options }).update();
    } else {
      chart?.destroy();
      chart = new Chart(canvas, { ...configuration, plugins: [backdrop(() => shown)] });
    }
  }
  onThemeChange(() => chart && draw(shown));
  return draw;
}

/**
 * The share of the way across and up a chart's area at which an event happened.
 * @param {HTMLCanvasElement} canvas
 * @param {MouseEvent} event
 */
export function placeOnChart(canvas, { offsetX, offsetY }) {
  const area = Chart.getChart(canvas)?.chartArea;
  return (
    area && { x: (offsetX - area.left) / area.width, y: (area.bottom - offsetY) / area.height }
  );
}

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;
