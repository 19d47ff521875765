// Numbers and names as people read them.

/** @import { Algorithm } from "./types.js" */

const CHART_DIGITS = 8;

/** @type {Record<Algorithm, string>} */
export const ALGORITHM_NAMES = {
  auto: "Auto",
  value_iteration: "Value iteration",
  policy_iteration: "Policy iteration",
  gauss_seidel: "Gauss-Seidel",
  modified_policy_iteration: "Modified PI",
  q_iteration: "Q iteration",
  q_learning: "Q-learning",
};

/**
 * @param {number} value NaN stands for none.
 * @param {number} digits Significant ones.
 */
export function formatNumber(value, digits = 6) {
  if (Number.isNaN(value)) return "–";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "-∞";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  if (size === 0 || (size >= 1e-3 && size < 1e7)) return String(rounded);
  return rounded.toExponential().replace("e+", "e");
}

/**
 * Keeps the trailing zeros of a fraction, so that a column lines up.
 * @param {number} value
 * @param {number} digits
 */
export function formatInColumn(value, digits = 6) {
  const text = formatNumber(value, digits);
  const isPlainFraction = /^-?\d+\.\d+$/.test(text);
  return isPlainFraction ? value.toPrecision(digits) : text;
}

/**
 * As formatInColumn, but with no digit that is only noise.
 * @param {number} value
 * @param {number} bound On its error.
 * @param {number} digits
 */
export function formatProved(value, bound, digits = 6) {
  if (value !== 0 && Math.abs(value) <= bound) return "≈0";
  const proved = Math.ceil(Math.log10(Math.abs(value) / bound));
  return formatInColumn(value, Math.max(1, Math.min(digits, proved || digits)));
}

/**
 * For a chart, whose axis would otherwise stretch differences of rounding to its whole height.
 * @param {number} value
 * @param {number} bound
 */
export function withoutNoise(value, bound) {
  return Math.abs(value) <= bound ? 0 : Number(value.toPrecision(CHART_DIGITS));
}

/** @param {number} share */
export function formatPercent(share) {
  return `${formatNumber(100 * share, 3)}%`;
}

/**
 * Rounds up, since a bound that was rounded down would claim more than was proved.
 * @param {number | null} bound
 */
export function formatBound(bound) {
  if (bound === null) return "none yet";
  const nearest = Number(bound.toPrecision(2));
  const lastDigit = 10 ** (Math.floor(Math.log10(bound)) - 1);
  return formatNumber(nearest < bound ? nearest + lastDigit : nearest, 2);
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function formatSeconds(seconds) {
  if (seconds >= 1) return `${formatNumber(seconds, 3)} s`;
  if (seconds >= 1e-3) return `${formatNumber(seconds * 1e3, 3)} ms`;
  return `${Math.round(seconds * 1e6)} µs`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return bytes < 1e6 ? `${formatNumber(bytes / 1e3, 3)} kB` : `${formatNumber(bytes / 1e6, 3)} MB`;
}

/**
 * @param {string} text
 * @param {number} most Characters.
 */
export function shorten(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}
