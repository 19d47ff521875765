import { byId } from "./dom.js";

const MILLISECONDS_A_CHARACTER = 70;
const LEAST_MILLISECONDS = 2500;
let timer = 0;

/**
 * Shows a message for as long as it takes to read.
 * @param {string} text
 */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(timer);
  const time = Math.max(LEAST_MILLISECONDS, MILLISECONDS_A_CHARACTER * text.length);
  timer = window.setTimeout(() => byId("toast").replaceChildren(), time);
}
