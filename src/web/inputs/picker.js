// Where a request comes from: an example, a link, files, or the work that the browser kept.

import { latestOnly } from "../base/async.js";
import { byId, html } from "../base/dom.js";
import { toast } from "../base/toast.js";
import { LINK_PREFIX, requestOfLink } from "../request/link.js";
import { partOf, partOfFile, requestOf } from "../request/request.js";
import { mainText, readOption } from "../request/options.js";
import { announce, change, current, restore } from "../request/work.js";
import { get, messageOf } from "../server/api.js";

/** @import { Request } from "../request/request.js" */
/** @typedef {{ name: string, title: string, file_url: string }} Example */

const FIRST_EXAMPLE = "inventory-formulas";
const select = byId("example", HTMLSelectElement);
const fileInput = byId("file", HTMLInputElement);
const ownOption = select.appendChild(new Option("", ""));
const supersede = latestOnly();
/** @type {Example[]} */
let examples = [];

/** @param {Example} example */
function fileNameOf(example) {
  return example.file_url.replace(/.*\//, "");
}

/** @param {Request} request */
function descriptionOf(request) {
  const main = mainText(request);
  const isFormulas = main?.part.kind === "formulas";
  const text = isFormulas
    ? /^(#.*\n){1,3}/.exec(main.text)?.[0].replace(/^#+/gm, "").trim()
    : readOption(request, "description");
  return typeof text === "string" ? text : "";
}

/** @param {Request} request */
export function showOrigin(request) {
  const { title, parts, query } = request;
  const isEdited = parts.some((part) => part.isEdited);
  const isPlain = !isEdited && Object.keys(query).length === 0;
  const example = examples.find((one) => one.title === title && fileNameOf(one) === parts[0].name);
  ownOption.text = example && !isPlain ? `${title} (edited)` : title;
  ownOption.hidden = Boolean(example && isPlain);
  select.value = example && isPlain ? example.name : "";
  byId("description").textContent = descriptionOf(request);
}

/** @param {string} name */
async function readExample(name) {
  const example = examples.find((one) => one.name === name);
  if (!example) throw new Error(`There is no example "${name}".`);
  const text = await (await get(example.file_url)).text();
  return requestOf(example.title, [partOf(fileNameOf(example), text)]);
}

/** @param {File[]} files */
async function readFiles(files) {
  const title = files.map(({ name }) => name).join(", ");
  return requestOf(title, await Promise.all(files.map(partOfFile)));
}

/**
 * @param {Promise<Request>} reading
 * @returns {Promise<boolean>} False if it could not be read.
 */
async function open(reading) {
  const signal = supersede();
  try {
    const request = await reading;
    if (!signal.aborted) change(request);
    return true;
  } catch (error) {
    toast(messageOf(error));
    showOrigin(current());
    return false;
  }
}

async function listExamples() {
  examples = await (await get("/examples")).json();
  examples.sort((a, b) => a.title.localeCompare(b.title));
  for (const [label, ending] of Object.entries({
    Formulas: ".mdpd",
    "Tables and grids": ".json",
  })) {
    const members = examples.filter((example) => example.file_url.endsWith(ending));
    select.append(
      html("optgroup", { label }, ...members.map(({ name, title }) => new Option(title, name))),
    );
  }
}

/** Opens what the address names, and takes that out of it, so that a reload keeps later work. */
async function openAddress() {
  const example = new URLSearchParams(location.search).get("example");
  const isLink = location.hash.startsWith(LINK_PREFIX);
  if (!isLink && !example) return false;
  const reading = isLink ? requestOfLink(location.hash) : readExample(String(example));
  history.replaceState(null, "", location.pathname + (isLink ? "" : location.hash));
  return open(reading);
}

function acceptDrops() {
  const zone = byId("drop-zone");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = false;
  });
  zone.addEventListener("dragleave", () => (zone.hidden = true));
  addEventListener("drop", (event) => {
    zone.hidden = true;
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    location.hash = "solver";
    open(readFiles([...event.dataTransfer.files]));
  });
}

export async function startPicker() {
  select.addEventListener("change", () => select.value && open(readExample(select.value)));
  byId("open").addEventListener("click", () => fileInput.click());
  fileInput.addEventListener("change", () => {
    if (fileInput.files?.length) open(readFiles([...fileInput.files]));
    // Or choosing the same file again, after changing it, would not count as a change.
    fileInput.value = "";
  });
  acceptDrops();
  const listing = listExamples().catch((error) => toast(messageOf(error)));
  const [{ isFound, lost }] = await Promise.all([restore(), listing]);
  addEventListener("hashchange", openAddress);
  if (await openAddress()) return;
  if (lost) toast(`${lost} was too large to keep. Open it again.`);
  if (isFound) announce();
  else await open(readExample(FIRST_EXAMPLE));
}
