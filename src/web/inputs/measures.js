// A row for each measure: what it comes to from the start, its weight, and the limits on it.

import { MEASURE, noiseOf } from "../answer/solution.js";
import { byId, html } from "../base/dom.js";
import { onCommit, showValue } from "../base/fields.js";
import { formatNumber, formatProved } from "../base/format.js";
import { entriesOf, splitLimit, weightsOf, withEntries } from "../request/measures.js";
import { withOptions } from "../request/options.js";
import { missingStart } from "../request/start.js";
import { change, current } from "../request/work.js";
import { resultFor } from "../views/scene.js";

/** @import { Request } from "../request/request.js" */
/** @import { Result } from "../server/solver.js" */

/** @type {ReturnType<typeof makeRow>[]} */
let rows = [];
let outline = "";

/**
 * @param {Map<string, number>} entries
 * @param {string} key
 * @param {string} text Nothing removes the entry.
 */
function withEntry(entries, key, text) {
  if (text) entries.set(key, Number(text));
  else entries.delete(key);
  return entries;
}

/**
 * @param {string} name
 * @param {string} text
 * @param {Result} result
 */
function withWeight(name, text, result) {
  const request = current();
  const weights = weightsOf(request, result.model);
  const next = withEntries(request, "weights", withEntry(weights, name, text));
  // A weighted sum would be maximised, even that of a model of costs.
  const { objective } = result.solution.answer;
  return objective === "minimize" ? withOptions(next, { objective }) : next;
}

/**
 * @param {string} limit
 * @param {string} text
 * @param {Result} result
 */
function withLimit(limit, text, result) {
  const limits = withEntry(entriesOf(current(), "constraints"), limit, text);
  return withOptions(withEntries(current(), "constraints", limits), missingStart(result));
}

/**
 * @param {string} label
 * @param {(text: string, result: Result) => Request} edit
 */
function numberField(label, edit) {
  const input = html("input", { type: "number", step: "any", "aria-label": label });
  onCommit(input, (text) => {
    const result = resultFor(current());
    if (result) change(edit(text, result));
  });
  return input;
}

/** @param {string} name */
function makeRow(name) {
  const weight = numberField(`Weight of ${name}`, (text, result) => withWeight(name, text, result));
  const [least, most] = ["least", "most"].map((side) =>
    numberField(`${name} at ${side}`, (text, result) =>
      withLimit(`${name}.at_${side}`, text, result),
    ),
  );
  const [value, price] = [html("td"), html("td")];
  const fields = [weight, least, most].map((input) =>
    html("td", {}, html("label", { class: "field" }, input)),
  );
  const element = html(
    "tr",
    {},
    html("th", { scope: "row", class: "text", title: name }, name),
    value,
    ...fields,
    price,
  );
  return { name, element, value, weight, least, most, price };
}

/**
 * A constraint has one price, and may hold both of a measure's limits or one of them.
 * @param {string} name
 * @param {Result} result
 */
function shadowPrice(name, { request, solution }) {
  const prices = solution.answer.shadow_prices ?? [];
  const limited = Array.from(
    entriesOf(request, "constraints").keys(),
    (limit) => splitLimit(limit).measure,
  );
  const owners = [limited, [...new Set(limited)]].find(({ length }) => length === prices.length);
  const own = prices.filter((_, index) => owners?.[index] === name);
  return own.length ? formatNumber(Math.max(...own), 4) : "";
}

/**
 * A model checker's reward structures are evaluated only once the request names them.
 * @param {string} name
 * @param {Result} result
 */
function isUnreported(name, { solution: { answer } }) {
  const canBe = answer.converged && answer.start_value !== undefined && !answer.nature;
  return canBe && answer.start_measures?.[name] === undefined;
}

/** @param {string[]} measures */
function reportButton(measures) {
  const button = html("button", { class: "link" }, "Compute");
  button.addEventListener("click", () => change(withOptions(current(), { measures })));
  return button;
}

/** @param {Request} request */
export function showMeasures(request) {
  const result = resultFor(request);
  const names = result?.model.summary.measure_names ?? [];
  const card = byId("measures-card");
  card.hidden = names.every((name) => name === result?.model.own);
  if (!result || card.hidden) return;
  const wanted = JSON.stringify([request.id, names]);
  if (wanted !== outline) {
    [outline, rows] = [wanted, names.map(makeRow)];
    byId("measures").replaceChildren(...rows.map(({ element }) => element));
  }
  const [weights, limits] = [weightsOf(request, result.model), entriesOf(request, "constraints")];
  const { solution } = result;
  for (const { name, value, weight, least, most, price } of rows) {
    showValue(weight, weights.get(name));
    showValue(least, limits.get(`${name}.at_least`));
    showValue(most, limits.get(`${name}.at_most`));
    const amount = Number(solution.answer.start_measures?.[name] ?? NaN);
    value.textContent = formatProved(amount, noiseOf(solution, MEASURE + name));
    if (isUnreported(name, result)) value.replaceChildren(reportButton(names));
    weight.disabled = solution.answer.criterion === "reach";
    price.textContent = shadowPrice(name, result);
  }
  byId("measures-note").hidden = solution.answer.start_value !== undefined;
}
