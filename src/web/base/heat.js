// Values as colours. Lightness falls evenly along the ramp, so it reads without colour vision too.

import { html } from "./dom.js";
import { formatNumber, shorten } from "./format.js";

/** Part of ColorBrewer's YlGnBu. */
const RAMP = [
  [237, 248, 177],
  [199, 233, 180],
  [127, 205, 187],
  [65, 182, 196],
  [29, 145, 192],
  [34, 94, 168],
  [37, 52, 148],
];
const GREY = [208, 213, 220];
const SHADES = 256;
/** From here on, white text has more contrast than black. */
const FIRST_DARK_SHADE = 0.735 * SHADES;
/** Positive values that span more than this ratio are shaded by their logarithm. */
const WIDEST_LINEAR_RATIO = 1e4;

const CHANNELS = Array.from({ length: SHADES }, (_, shade) => {
  const position = (shade / SHADES) * (RAMP.length - 1);
  const [from, to] = RAMP.slice(Math.floor(position));
  return from.map((channel, i) => Math.round(channel + (to[i] - channel) * (position % 1)));
});

/** Okabe and Ito's, lightened so that black text reads on each. */
const CATEGORIES = [
  [134, 197, 237],
  [240, 188, 74],
  [92, 196, 164],
  [219, 160, 193],
  [235, 138, 80],
  [243, 235, 122],
  [176, 186, 199],
];
export const MOST_CATEGORIES = CATEGORIES.length;

/**
 * @typedef {object} Scale
 * @property {(value: number) => number[]} channels
 * @property {(value: number) => string} ink The colour of text on that.
 * @property {() => (Node | string)[]} legend
 */

/**
 * @param {number[]} channels
 * @param {string} text
 */
function swatchOf(channels, text) {
  const swatch = html("i", { class: "category" });
  swatch.style.background = `rgb(${channels})`;
  return html("span", {}, swatch, text);
}

/**
 * The range to shade. Zeros are mostly dead ends, far from all other values, so they are set apart
 * in grey wherever they would squeeze those into a few shades.
 * @param {Float64Array} values
 * @param {number} noise
 */
function rangeOf(values, noise) {
  let [low, high, hasZero] = [Infinity, -Infinity, false];
  for (const value of values) {
    if (Number.isFinite(value)) high = Math.max(high, value);
  }
  let [count, small] = [0, 0];
  for (const value of values) {
    count += Number(value > 0);
    small += Number(value > 0 && value < high / 100);
  }
  // Where values fall away steadily, even those under the bound are real.
  const fallsAway = small > 2 && 3 * small > count;
  const isZero = (/** @type {number} */ value) => Math.abs(value) <= (fallsAway ? 0 : noise);
  for (const value of values) {
    if (isZero(value)) hasZero = true;
    else if (Number.isFinite(value)) low = Math.min(low, value);
  }
  if (low > high) return { low: hasZero ? 0 : NaN, high: 0 };
  if (high <= noise && low < 0) {
    high = values.reduce((most, value) => (value < -noise ? Math.max(most, value) : most), low);
  }
  const isLog = fallsAway && low > 0 && high / low > WIDEST_LINEAR_RATIO;
  const isFar = high - low > 2 * noise && high - low < Math.min(Math.abs(low), Math.abs(high));
  if (hasZero && !isLog && !isFar) return { low: Math.min(low, 0), high: Math.max(high, 0) };
  return { low, high, isLog, isApart: hasZero ? isZero : undefined };
}

/**
 * @param {Float64Array} values NaN for those that do not help to set the range.
 * @param {string} title
 * @param {number} noise Differences up to this are not shown.
 * @param {(value: number) => string} [name]
 * @returns {Scale}
 */
export function heatScale(values, title, noise, name) {
  const { low, high, isLog, isApart } = rangeOf(values, noise);
  const warp = isLog ? Math.log : Number;
  const isFlat = !isLog && high - low <= 2 * noise;
  const [start, length] = [warp(low), isFlat ? Infinity : warp(high) - warp(low)];
  const digits = isFlat ? 3 : Math.max(3, 2 + Math.ceil(Math.log10(Math.abs(high) / (high - low))));
  const text = name ?? ((value) => formatNumber(value, Math.min(digits, 12)));

  /** @param {number} value */
  function shade(value) {
    const share = value === Infinity ? 1 : (warp(value) - start) / length;
    return Math.floor(Math.max(0, Math.min(SHADES - 1, (share || 0) * SHADES)));
  }

  return {
    channels: (value) => (isApart?.(value) ? GREY : CHANNELS[shade(value)]),
    ink: (value) => (isApart?.(value) || shade(value) < FIRST_DARK_SHADE ? "#000" : "#fff"),
    legend() {
      if (Number.isNaN(low)) return [];
      const zero = isApart ? [swatchOf(GREY, "0")] : [];
      if (isFlat) return [`${title} ${text(high)} ${isApart ? "or" : "everywhere"}`, ...zero];
      const bar = html("i");
      bar.style.background = `linear-gradient(to right, ${RAMP.map((stop) => `rgb(${stop})`)})`;
      const from = `${title}${isLog ? " (log)" : ""} ${text(low)}`;
      return [from, bar, text(high), ...zero];
    },
  };
}

/**
 * @param {string} title
 * @param {number} count At most MOST_CATEGORIES.
 * @param {(category: number) => string} name
 * @returns {Scale}
 */
export function categoryScale(title, count, name) {
  return {
    channels: (category) => CATEGORIES[category],
    ink: () => "#000",
    legend: () => [
      title,
      ...CATEGORIES.slice(0, count).map((channels, i) => swatchOf(channels, shorten(name(i), 16))),
    ],
  };
}
