// JSON Schemas, and the little Markdown in their descriptions, as elements.

import { html } from "../base/dom.js";

/** @import { Child } from "../base/dom.js" */

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string | string[]} [type]
 * @property {string} [description]
 * @property {unknown[]} [enum]
 * @property {unknown} [const]
 * @property {unknown} [default]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {Schema} [items]
 * @property {Schema | boolean} [additionalProperties]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [oneOf]
 * @property {Schema[]} [allOf]
 */

/** @typedef {{ name: string, schema: Schema, required?: boolean, description?: string }} Field */

/** @param {string} reference */
export function nameOf(reference) {
  return reference.slice(reference.lastIndexOf("/") + 1);
}

/** @param {string} text */
export function inline(text = "") {
  return text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));
}

/** @param {string} text */
export function paragraphs(text = "") {
  return text
    .split(/\n\s*\n/)
    .flatMap((part) => (part.trim() ? html("p", {}, ...inline(part)) : []));
}

/**
 * @param {Child[][]} parts
 * @param {string} word
 */
function joined(parts, word) {
  return parts.filter(({ length }) => length).flatMap((part, i) => (i ? [word, ...part] : part));
}

/**
 * A schema in a phrase, such as "list of Label".
 * @param {Schema} schema
 * @returns {Child[]}
 */
export function typeOf(schema) {
  const { $ref, items, additionalProperties: values, allOf } = schema;
  const constants = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  const choices = schema.anyOf ?? schema.oneOf;
  if ($ref) return [html("a", { href: `#api-${nameOf($ref)}` }, nameOf($ref))];
  if (constants)
    return joined(
      constants.map((value) => [html("code", {}, String(value))]),
      ", ",
    );
  if (allOf) return joined(allOf.filter(({ type }) => type !== "object").map(typeOf), ", with ");
  if (choices && !schema.type) return joined(choices.map(typeOf), " or ");
  const kinds = [schema.type ?? []].flat().map((type) => {
    if (type === "array") return items ? ["list of ", ...typeOf(items)] : ["list"];
    return type === "object" && typeof values === "object"
      ? ["map to ", ...typeOf(values)]
      : [type];
  });
  return joined(kinds, " or ");
}

/** @param {Schema} schema */
export function limitsOf({ minimum, maximum, default: usual }) {
  const limits = [];
  if (minimum !== undefined) limits.push(`at least ${minimum}`);
  if (maximum !== undefined) limits.push(`at most ${maximum}`);
  if (usual !== undefined) limits.push(`default ${usual}`);
  return limits.length ? [html("small", {}, ` (${limits.join(", ")})`)] : [];
}

/**
 * The properties that a schema spells out itself, with those of nested objects under dotted names.
 * @param {Schema} schema
 * @param {string} prefix
 * @returns {Field[]}
 */
function fieldsOf(schema, prefix = "") {
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, property]) => [
    { name: prefix + name, schema: property, required: schema.required?.includes(name) },
    ...fieldsOf(property, `${prefix}${name}.`),
  ]);
  const parts = [schema.allOf, schema.anyOf, schema.oneOf].flatMap((list) => list ?? []);
  const items = schema.items ? fieldsOf(schema.items, prefix.replace(/\.$/, "[].")) : [];
  return [...own, ...parts.flatMap((part) => fieldsOf(part, prefix)), ...items];
}

/**
 * With the properties of the schemas that it extends.
 * @param {Schema} schema
 * @param {Record<string, Schema>} schemas
 * @returns {Field[]}
 */
export function allFieldsOf({ $ref, allOf = [], ...own }, schemas) {
  const bases = $ref ? [schemas[nameOf($ref)]] : allOf;
  return [...bases.flatMap((base) => allFieldsOf(base, schemas)), ...fieldsOf(own)];
}

/**
 * @param {Field[]} fields
 * @param {Record<string, Schema>} schemas For the descriptions of those referred to.
 */
export function fieldList(fields, schemas) {
  const entries = fields.map(({ name, schema, required, description }) => {
    const meaning =
      description ?? schema.description ?? schemas[nameOf(schema.$ref ?? "")]?.description;
    const term = html(
      "dt",
      {},
      html("code", {}, name),
      required ? html("small", {}, " required") : "",
    );
    const type = html("p", { class: "muted" }, ...typeOf(schema), ...limitsOf(schema));
    return html("div", {}, term, html("dd", {}, type, ...paragraphs(meaning)));
  });
  return entries.length ? [html("dl", {}, ...entries)] : [];
}
