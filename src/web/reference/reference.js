// The API reference, drawn from the server's own OpenAPI description.

import { get, messageOf } from "../server/api.js";
import { html } from "../base/dom.js";
import { fieldList, allFieldsOf, inline, limitsOf, nameOf, paragraphs, typeOf } from "./schema.js";

/** @import { Field, Schema } from "./schema.js" */

/** @typedef {Record<string, { schema?: Schema, example?: unknown }>} Content */
/** @typedef {Field & { $ref?: string, in: string }} Parameter */
/** @typedef {{ $ref?: string, description: string, content?: Content }} Reply */

/**
 * @typedef {object} Operation
 * @property {string} operationId
 * @property {string[]} tags
 * @property {string} summary
 * @property {string} [description]
 * @property {Parameter[]} [parameters]
 * @property {{ content: Content }} [requestBody]
 * @property {Record<string, Reply>} responses
 */

/**
 * @typedef {object} Description
 * @property {{ version: string, summary: string, description: string }} info
 * @property {{ name: string, description: string }[]} tags
 * @property {Record<string, Record<string, Operation> & { parameters?: Parameter[] }>} paths
 * @property {Components} components
 */

/**
 * @typedef {object} Components
 * @property {Record<string, Schema>} schemas
 * @property {Record<string, Parameter>} parameters
 * @property {Record<string, Reply>} responses
 */

/**
 * @param {string} title
 * @param {Node[]} content
 */
function part(title, content) {
  return content.length ? [html("h4", {}, title), ...content] : [];
}

/**
 * @param {Content} content
 * @param {Components} components
 */
function drawContent(content, { schemas }) {
  return Object.entries(content).flatMap(([type, { schema = {}, example }]) => [
    html("p", { class: "muted" }, html("code", {}, type), " ", ...typeOf(schema)),
    ...fieldList(allFieldsOf(schema, schemas), schemas),
    ...(example ? [html("pre", {}, exampleText(example))] : []),
  ]);
}

/**
 * Indented, but with each innermost list or object on one line.
 * @param {unknown} example
 */
function exampleText(example) {
  return JSON.stringify(example, null, 2).replace(/[[{][^[\]{}]*[\]}]/g, (innermost) =>
    innermost.replace(/,\n\s*/g, ", ").replace(/\n\s*/g, ""),
  );
}

/**
 * @param {Record<string, Reply>} replies
 * @param {Components} components
 */
function drawReplies(replies, components) {
  const entries = Object.entries(replies).map(([status, reply]) => {
    const { description } = reply.$ref ? components.responses[nameOf(reply.$ref)] : reply;
    const detail = [...paragraphs(description), ...drawContent(reply.content ?? {}, components)];
    return html("div", {}, html("dt", {}, html("code", {}, status)), html("dd", {}, ...detail));
  });
  return html("dl", { class: "replies" }, ...entries);
}

/**
 * @param {Operation & { method: string, path: string }} operation
 * @param {Components} components
 */
function drawOperation(operation, components) {
  const { method, path, summary, parameters = [], requestBody } = operation;
  const fields = parameters
    .map((given) => (given.$ref ? components.parameters[nameOf(given.$ref)] : given))
    .map((field) => ({ ...field, name: `${field.name} (${field.in})` }));
  const verb = html("b", { class: `method ${method}` }, method.toUpperCase());
  return html(
    "details",
    { id: `api-${operation.operationId}`, class: "card" },
    html(
      "summary",
      {},
      verb,
      html("code", {}, path),
      html("span", { class: "muted" }, ...inline(summary)),
    ),
    ...paragraphs(operation.description),
    ...part("Body", drawContent(requestBody?.content ?? {}, components)),
    ...part("Parameters", fieldList(fields, components.schemas)),
    ...part("Replies", [drawReplies(operation.responses, components)]),
  );
}

/**
 * @param {string} name
 * @param {Record<string, Schema>} schemas
 */
function drawSchema(name, schemas) {
  const schema = schemas[name];
  return html(
    "details",
    { id: `api-${name}`, class: "card" },
    html("summary", {}, html("code", {}, name)),
    html("p", { class: "muted" }, ...typeOf(schema), ...limitsOf(schema)),
    ...paragraphs(schema.description),
    ...fieldList(allFieldsOf(schema, schemas), schemas),
  );
}

/** @param {Description["paths"]} paths */
function operationsOf(paths) {
  return Object.entries(paths).flatMap(([path, { parameters: shared = [], ...methods }]) =>
    Object.entries(methods).map(([method, operation]) => {
      return {
        ...operation,
        method,
        path,
        parameters: [...shared, ...(operation.parameters ?? [])],
      };
    }),
  );
}

/** @param {Description} description */
function drawDescription({ info, tags, paths, components }) {
  const operations = operationsOf(paths);
  const source = html("a", { href: "openapi.yaml" }, "openapi.yaml");
  return [
    html("h2", {}, "API reference"),
    html("p", { class: "muted" }, `Version ${info.version}, drawn from `, source, "."),
    ...paragraphs(info.description),
    ...tags.flatMap(({ name, description }) => [
      html("h3", {}, name),
      ...paragraphs(description),
      ...operations
        .filter(({ tags }) => tags.includes(name))
        .map((one) => drawOperation(one, components)),
    ]),
    html("h3", {}, "Schemas"),
    ...Object.keys(components.schemas).map((name) => drawSchema(name, components.schemas)),
  ];
}

/** @param {HTMLElement} page */
export async function showReference(page) {
  if (page.querySelector("h2")) return;
  try {
    page.replaceChildren(...drawDescription(await (await get("/openapi.json")).json()));
  } catch (error) {
    page.replaceChildren(html("p", { class: "problem" }, messageOf(error)));
  }
}
