// Chart.js, in the page's theme. A chart is described in a few terms, and drawn again when the
// theme changes.

import { formatNumber, shorten } from "./format.js";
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
 */

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {boolean} [isLog]
 * @property {(value: number) => string} [name] For an axis of whole numbers, such as states.
 */

/**
 * @typedef {object} Plot
 * @property {Axis} x
 * @property {Axis} y
 * @property {Series[]} series
 * @property {number} [bars] Draws bars, at x = 0 to this count less one, instead of lines.
 * @property {boolean} [isStacked] Whether the series' bars share their places.
 * @property {number[]} [marks] Places on the x axis for upright lines.
 */

const { Chart } = /** @type {{ Chart: typeof import("chart.js").Chart }} */ (
  /** @type {unknown} */ (window)
);

export const PALETTE_SIZE = 7;
/** So that no two lines differ by colour alone. */
export const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3], [4, 4], [12, 5], [1, 5]];
const MOST_MARKED_POINTS = 40;

/**
 * @param {Series} series
 * @returns {ChartDataset<"line" | "bar", Point[]>}
 */
function toDataset({ label, points, color, dash = 0 }) {
  const paint = themeColor(`series-${color % PALETTE_SIZE}`);
  const data = points.filter(({ y }) => Number.isFinite(y));
  return {
    label: shorten(label, 40),
    data,
    borderColor: paint,
    backgroundColor: paint,
    borderDash: DASHES[dash % DASHES.length],
    pointRadius: data.length === 1 ? 4 : data.length <= MOST_MARKED_POINTS ? 2 : 0,
    maxBarThickness: 44,
  };
}

/**
 * @param {Axis} axis
 * @param {number} value
 */
function tickText({ isLog, name }, value) {
  if (isLog)
    return Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9
      ? formatNumber(value)
      : null;
  if (name) return Number.isInteger(value) ? shorten(name(value), 12) : null;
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

/** @param {Plot} plot */
function toScales({ x, y, bars, isStacked }) {
  const scale = toScale(x);
  const barScale = {
    ...scale,
    min: 0,
    max: (bars ?? 0) - 1,
    stacked: isStacked,
    grid: { display: false },
    ticks: { ...scale.ticks, stepSize: 1, padding: 0 },
  };
  return {
    x: bars ? barScale : { ...scale, bounds: /** @type {const} */ ("data") },
    y: toScale(y),
  };
}

/**
 * @param {number[]} marks
 * @returns {Plugin<"line" | "bar">}
 */
function uprightLines(marks) {
  return {
    id: "marks",
    beforeDatasetsDraw({ ctx, chartArea, scales }) {
      ctx.fillStyle = themeColor("muted");
      for (const x of marks)
        ctx.fillRect(scales.x.getPixelForValue(x), chartArea.top, 1, chartArea.height);
    },
  };
}

/**
 * @param {Plot} plot
 * @returns {ChartConfiguration<"line" | "bar", Point[]>}
 */
function toConfiguration(plot) {
  const { x, series, bars } = plot;
  return {
    type: bars ? "bar" : "line",
    data: { datasets: series.map(toDataset) },
    plugins: [uprightLines(plot.marks ?? [])],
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
            boxWidth: bars ? 10 : 22,
            boxHeight: bars ? 10 : 0,
            filter: ({ datasetIndex }) => series[datasetIndex ?? 0].isInLegend ?? false,
          },
        },
        tooltip: {
          callbacks: {
            title: ([{ parsed }]) =>
              `${x.title} ${shorten((x.name ?? formatNumber)(parsed.x), 40)}`,
            label: ({ dataset, parsed }) => ` ${dataset.label}: ${formatNumber(parsed.y)}`,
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
  /** @type {Plot | undefined} */
  let shown;
  /** @param {Plot} plot */
  function draw(plot) {
    shown = plot;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, toConfiguration(plot));
  }
  onThemeChange(() => shown && draw(shown));
  return draw;
}

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;
