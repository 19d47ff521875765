// The fields that name states: the start, and those that are tracked.

import { findMember, findMembers } from "../answer/search.js";
import { labelOf, labelText, nameOf, startOption } from "../answer/space.js";
import { byId } from "../base/dom.js";
import { onCommit, showValue } from "../base/fields.js";
import { mainText, readList, withOptions, withTypedOption } from "../request/options.js";
import { isCheckerModel } from "../request/request.js";
import { startText } from "../request/start.js";
import { change, current } from "../request/work.js";
import { resultFor } from "../views/scene.js";

const start = byId("start", HTMLInputElement);
const track = byId("track", HTMLInputElement);

/** Those of the last answer for this model. */
function knownStates() {
  const result = resultFor(current());
  return result?.model.states ?? result?.solution.states;
}

/**
 * @param {import("../answer/space.js").Space} states
 * @param {string} text
 */
function noSuchState(states, text) {
  return `There is no state "${text}". They run from ${nameOf(states, 0)} to ${nameOf(states, states.count - 1)}.`;
}

/** @param {import("../request/request.js").Request} request */
export function showStates(request) {
  showValue(start, startText(request));
  start.placeholder = isCheckerModel(request) ? "The model's own" : "None";
  showValue(track, readList(request, "track").map(labelText).join(", "));
}

/**
 * Until the model has an answer, its states are known only to the server.
 * @param {string} text
 */
function withUncheckedStart(text) {
  const isFormulas = mainText(current())?.part.kind === "formulas";
  return isFormulas
    ? withTypedOption(current(), "start", text)
    : withOptions(current(), { start: text });
}

onCommit(start, (text) => {
  const states = knownStates();
  if (!text) return change(withOptions(current(), { start: null }));
  if (!states) return change(withUncheckedStart(text));
  const state = findMember(states, text);
  if (state < 0) return noSuchState(states, text);
  change(withOptions(current(), { start: startOption(states, state) }));
});

onCommit(track, (text) => {
  const states = knownStates();
  if (!text || !states) return change(withOptions(current(), { track: text || null }));
  const found = findMembers(states, text);
  if (typeof found === "string") return noSuchState(states, found);
  change(withOptions(current(), { track: found.map((state) => labelOf(states, state)) }));
});
