// Making and finding elements. Strings always become text nodes, so no label is ever markup.

/** @typedef {Record<string, string | number | undefined>} Attributes */
/** @typedef {Node | string} Child */

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, String(value));
  }
  node.append(...children);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} outline A path in a square of 20 units. */
export function icon(outline) {
  return svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: outline }));
}

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind]
 */
export function byId(id, kind) {
  const node = document.getElementById(id);
  if (!(node instanceof (kind ?? HTMLElement))) throw new TypeError(`the page has no #${id}`);
  return /** @type {T} */ (node);
}

/**
 * Adds a radio button for each choice, with the first one checked.
 * @template {string} Value
 * @param {HTMLElement} group
 * @param {[Value, ...Child[]][]} choices
 * @param {() => void} [onChange]
 * @returns {() => Value} Reads the choice.
 */
export function radioGroup(group, choices, onChange) {
  let chosen = choices[0][0];
  for (const [value, ...content] of choices) {
    const input = html("input", { type: "radio", name: group.id });
    input.checked = value === chosen;
    input.addEventListener("change", () => {
      chosen = value;
      onChange?.();
    });
    group.append(html("label", {}, input, ...content));
  }
  return () => chosen;
}

/**
 * One entry of a description list.
 * @param {string} name
 * @param {Child[]} value
 */
export function fact(name, ...value) {
  return html("div", {}, html("dt", {}, name), html("dd", {}, ...value));
}

/**
 * A control under its label.
 * @param {string} name
 * @param {HTMLElement} control
 */
export function field(name, control) {
  return html("label", { class: "field" }, name, control);
}
