// The property that a PRISM, JANI or explicit model is asked.

import { byId } from "../base/dom.js";
import { onCommit, showValue } from "../base/fields.js";
import { readOption, withOptions } from "../request/options.js";
import { isCheckerModel } from "../request/request.js";
import { change, current } from "../request/work.js";

const property = byId("property", HTMLInputElement);

/** @param {import("../request/request.js").Request} request */
export function showProperty(request) {
  const asked = readOption(request, "property");
  byId("property-field").hidden = !isCheckerModel(request) && !asked;
  showValue(property, asked);
}

/** @param {string[]} names Of the properties that came with the model. */
export function offerProperties(names) {
  byId("property-names").replaceChildren(...names.map((name) => new Option(name)));
}

onCommit(property, (text) => {
  const settled = { criterion: null, gamma: null, horizon: null, objective: null };
  change(withOptions(current(), { property: text || null, ...settled }));
});
