// A control for each of the model's parameters.

import { byId, html } from "../base/dom.js";
import { onCommit, showValue } from "../base/fields.js";
import { withTypedOption } from "../request/options.js";
import { isNumber, parametersOf, rangeAround } from "../request/parameters.js";
import { change, current } from "../request/work.js";

/** @import { Parameter } from "../request/parameters.js" */
/** @typedef {{ element: HTMLElement, show: (text: string) => void }} Control */

const MOST_CONTROLS = 24;
/** A longer value is data, which is better edited in the text. */
const MOST_CHARACTERS = 200;
const panel = byId("parameters");

/** @type {Control[]} */
let controls = [];
let outline = "";

/**
 * @param {string} name
 * @param {string} text
 * @param {boolean} [isSliding]
 */
function set(name, text, isSliding) {
  const key = `parameters.${name}`;
  change(withTypedOption(current(), key, text), isSliding ? key : "");
}

/**
 * @param {string} name
 * @returns {Control}
 */
function switchFor(name) {
  const input = html("input", { type: "checkbox" });
  input.addEventListener("change", () => set(name, String(input.checked)));
  return {
    element: html("label", { class: "inline-field" }, name, input),
    show: (text) => (input.checked = text === "true"),
  };
}

/**
 * A field for any value, with a slider while that is a number.
 * @param {string} name
 * @returns {Control}
 */
function fieldFor(name) {
  const field = html("input", { type: "text", required: "", spellcheck: "false" });
  const slider = html("input", { type: "range", "aria-label": `${name} slider` });
  let slid = "";
  onCommit(field, (text) => set(name, text));
  slider.addEventListener("input", () => set(name, (slid = slider.value), true));
  return {
    element: html("div", {}, html("label", { class: "inline-field" }, name, field), slider),
    show(text) {
      showValue(field, text);
      slider.hidden = !isNumber({ name, text });
      // The range must not move under the slider, only when the value is set in another way.
      if (slider.hidden || text === slid) return;
      Object.assign(slider, rangeAround(text));
      slider.value = slid = text;
    },
  };
}

/** @param {Parameter} parameter */
function isSwitch({ text }) {
  return text === "true" || text === "false";
}

/** @param {import("../request/request.js").Request} request */
export function showParameters(request) {
  const parameters = parametersOf(request)
    .filter(({ text }) => text.length <= MOST_CHARACTERS && !text.includes("\n"))
    .slice(0, MOST_CONTROLS);
  const wanted = JSON.stringify([request.id, parameters.map((one) => [one.name, isSwitch(one)])]);
  if (wanted !== outline) {
    controls = parameters.map((one) => (isSwitch(one) ? switchFor : fieldFor)(one.name));
    panel.replaceChildren(...controls.map(({ element }) => element));
  }
  outline = wanted;
  panel.hidden = parameters.length === 0;
  parameters.forEach(({ text }, index) => controls[index].show(text));
}
