// Where a request comes from: an example, a chosen file or a dropped one.

import { get, latestOnly } from "./api.js";
import { byId } from "./dom.js";
import { readOption, sourceOfFile, sourceOfText } from "./source.js";

/** @import { Source } from "./source.js" */

const FIRST_EXAMPLE = "frozenlake-4x4";
const select = byId("example", HTMLSelectElement);
const fileInput = byId("file", HTMLInputElement);
const fileOption = new Option("", "");
const supersede = latestOnly();

/** @param {Source} source */
export function showDescription(source) {
  const description = readOption(source, "description");
  byId("description").textContent = typeof description === "string" ? description : "";
}

/** @param {string} name */
async function readExample(name) {
  select.value = name;
  fileOption.remove();
  const response = await get(`/examples/${encodeURIComponent(name)}`);
  return sourceOfText(`${name}.json`, await response.text());
}

/** @param {File} file */
function readFile(file) {
  fileOption.text = file.name;
  select.prepend(fileOption);
  fileOption.selected = true;
  return sourceOfFile(file);
}

async function readFirstExample() {
  /** @type {{ name: string, title: string }[]} */
  const examples = await (await get("/examples")).json();
  examples.sort((a, b) => a.title.localeCompare(b.title));
  select.append(...examples.map(({ name, title }) => new Option(title, name)));
  const wanted = new URLSearchParams(location.search).get("example");
  return readExample(examples.find(({ name }) => name === wanted)?.name ?? FIRST_EXAMPLE);
}

/** @param {(file: File) => void} onFile */
function acceptDrops(onFile) {
  const zone = byId("drop-zone");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = false;
  });
  zone.addEventListener("dragleave", () => (zone.hidden = true));
  addEventListener("drop", (event) => {
    zone.hidden = true;
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    location.hash = "solver";
    onFile(file);
  });
}

/**
 * @param {(source: Source) => void} onSource
 * @param {(error: unknown) => void} onFailure
 */
export function startPicker(onSource, onFailure) {
  /** @param {Promise<Source>} reading */
  const deliver = (reading) => {
    const signal = supersede();
    reading.then((source) => signal.aborted || onSource(source), onFailure);
  };
  select.addEventListener("change", () => {
    history.replaceState(null, "", `?example=${encodeURIComponent(select.value)}`);
    deliver(readExample(select.value));
  });
  byId("open").addEventListener("click", () => fileInput.click());
  fileInput.addEventListener("change", () => {
    if (fileInput.files?.length) deliver(readFile(fileInput.files[0]));
    // Or choosing the same file again, after changing it, would not count as a change.
    fileInput.value = "";
  });
  acceptDrops((file) => deliver(readFile(file)));
  deliver(readFirstExample());
}
