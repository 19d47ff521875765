// Fields that show part of the request. What is being typed belongs to the user until it is
// committed, so an answer that arrives in mid-word does not overwrite it.

/** @type {WeakSet<Element>} */
const uncommitted = new WeakSet();

/**
 * @param {HTMLInputElement} input
 * @param {(text: string) => string | void} commit Returns what is wrong with the text, if anything.
 */
export function onCommit(input, commit) {
  input.addEventListener("input", () => {
    uncommitted.add(input);
    showFault(input, "");
  });
  input.addEventListener("change", () => {
    if (!uncommitted.delete(input)) return;
    const fault = input.validationMessage || commit(input.value.trim());
    if (!fault) return;
    uncommitted.add(input);
    showFault(input, fault);
  });
  input.addEventListener("blur", () => input.ariaInvalid === "true" || uncommitted.delete(input));
}

/**
 * The fault stands in the field's label.
 * @param {HTMLInputElement} input
 * @param {string} fault
 */
function showFault(input, fault) {
  input.ariaInvalid = fault ? "true" : null;
  const label = input.closest("label");
  label?.querySelector(".fault")?.remove();
  if (!fault) return;
  const note = Object.assign(document.createElement("span"), { className: "fault", role: "alert" });
  label?.appendChild(note).append(fault);
}

/**
 * @param {HTMLInputElement} input
 * @param {unknown} value
 */
export function showValue(input, value) {
  if (!uncommitted.has(input)) input.value = String(value ?? "");
}

/** Commits the field that has the focus. False if its text is refused. */
export function commitFocused() {
  const field = document.activeElement;
  if (!field || !uncommitted.has(field)) return true;
  field.dispatchEvent(new Event("change"));
  return !uncommitted.has(field);
}

/** Drops all that is typed and not committed, as when another model is opened. */
export function abandonTyping() {
  for (const input of document.querySelectorAll("input")) {
    if (uncommitted.delete(input)) showFault(input, "");
  }
}

/**
 * Replaces a list's choices, and keeps the chosen one if it is still there.
 * @param {HTMLSelectElement} select
 * @param {[value: string, text: string][]} choices
 */
export function offerChoices(select, choices) {
  const shown = Array.from(select.options, ({ value, text }) => [value, text]);
  if (JSON.stringify(shown) === JSON.stringify(choices)) return;
  const chosen = select.value;
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  if (choices.some(([value]) => value === chosen)) select.value = chosen;
}
