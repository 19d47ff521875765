// Values as colours. Lightness falls evenly along the ramp, so it reads without colour vision too.

import { html } from "./dom.js";
import { formatNumber } from "./format.js";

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

/**
 * @param {Float64Array} values
 * @param {(state: number) => boolean} counts Whether a state's value helps to set the range.
 */
export function heatScale(values, counts = () => true) {
  let [low, high] = [Infinity, -Infinity];
  values.forEach((value, state) => {
    if (!Number.isFinite(value) || !counts(state)) return;
    low = Math.min(low, value);
    high = Math.max(high, value);
  });
  const isLog = low > 0 && high / low > WIDEST_LINEAR_RATIO;
  const warp = isLog ? Math.log : Number;
  const [start, length] = [warp(low), warp(high) - warp(low)];

  /** @param {number} value */
  function shade(value) {
    const share = (warp(value) - start) / length;
    return Math.floor(Math.max(0, Math.min(SHADES - 1, (share || 0) * SHADES)));
  }

  return {
    /** @param {number} value */
    channels: (value) => CHANNELS[shade(value)],
    /** @param {number} value */
    fill: (value) => `rgb(${CHANNELS[shade(value)]})`,
    /** @param {number} value */
    ink: (value) => (shade(value) < FIRST_DARK_SHADE ? "#000" : "#fff"),
    legend() {
      if (low > high) return [];
      const bar = html("i");
      bar.style.background = `linear-gradient(to right, ${RAMP.map((stop) => `rgb(${stop})`)})`;
      return [
        `${isLog ? "Value (log)" : "Value"} ${formatNumber(low, 3)}`,
        bar,
        formatNumber(high, 3),
      ];
    },
  };
}

/** @typedef {ReturnType<typeof heatScale>} HeatScale */
