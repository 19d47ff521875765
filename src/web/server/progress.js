// The progress bar of a job, and its Cancel button.

import { byId } from "../base/dom.js";
import { formatBound, formatCount } from "../base/format.js";

/** @import { Progress } from "../base/types.js" */

const panel = byId("progress");
const text = byId("progress-text");
const bar = byId("progress-bar", HTMLProgressElement);
const button = byId("cancel", HTMLButtonElement);

/**
 * @param {() => void} cancel
 * @returns {(progress: Progress) => void}
 */
export function showProgress(cancel) {
  panel.hidden = button.disabled = false;
  text.textContent = "Reading the model…";
  bar.removeAttribute("value");
  button.onclick = () => {
    button.disabled = true;
    cancel();
  };
  let widest = 0;
  return ({ iteration, error_bound: bound, tolerance, expanded }) => {
    if (expanded !== undefined) {
      text.textContent = "Expanding the formulas…";
      bar.value = expanded;
      return;
    }
    const aim = tolerance ? `, aiming for ${formatBound(tolerance)}` : "";
    text.textContent = `Iteration ${formatCount(iteration)}: error bound ${formatBound(bound)}${aim}`;
    if (!bound || !tolerance) return;
    // Bounds shrink geometrically, so the share of the digits gained is the share of the time.
    widest = Math.max(widest, bound);
    bar.value = widest > tolerance ? Math.log(widest / bound) / Math.log(widest / tolerance) : 1;
  };
}

export function showInterruption() {
  text.textContent = "The server cannot be reached. The run goes on when it is back.";
  bar.removeAttribute("value");
}

export function hideProgress() {
  panel.hidden = true;
}
