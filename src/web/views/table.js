// The table of values, policy and Q. Only the rows in view exist: they stay put, and are refilled
// as an empty element of the full height scrolls behind them.

import { inBackground } from "../answer/background.js";
import { withPinnedValues } from "../answer/search.js";
import { MEASURE, rowAt } from "../answer/solution.js";
import { labelText, valueAt } from "../answer/space.js";
import { latestOnly } from "../base/async.js";
import { byId, html } from "../base/dom.js";
import { formatCount, plural } from "../base/format.js";
import { MOST_Q_COLUMNS, columnsOf } from "./columns.js";
import { lookAt } from "./viewpoint.js";

/** @import { Column } from "./columns.js" */
/** @import { Scene } from "./scene.js" */

const ROW_HEIGHT = 30;
const ROWS_IN_VIEW = 10;
/** Browsers cap an element's height, Firefox at 17 million pixels. */
const MOST_SCROLLED_PIXELS = 8e6;

const scroller = byId("table-window");
const table = byId("table");
const body = byId("table-body");
const filter = byId("filter", HTMLInputElement);
const supersede = latestOnly();

/** @type {Scene} */
let scene;
/** @type {Column[]} */
let columns = [];
/** @type {Uint32Array | undefined} The states by row, unless all are shown in their own order. */
let order;
/** @type {{ heading: string, direction: number } | undefined} */
let sorting;

function extent() {
  const count = order?.length ?? scene.solution.states.count;
  const inView = Math.min(count, ROWS_IN_VIEW);
  return { count, inView, outOfView: count - inView };
}

/** @param {number} first */
function noteOn(first) {
  const { result, solution, stage } = scene;
  const { count, inView } = extent();
  const rows = `Rows ${formatCount(first + 1)} to ${formatCount(first + inView)} of ${formatCount(count)}`;
  const filtered = filter.value.trim() ? `, from ${plural(solution.states.count, "state")}` : "";
  return [
    count ? `${rows}${filtered}.` : "No state matches.",
    solution.stages ? `At stage ${formatCount(solution.stages.first + stage)}.` : "",
    solution.q && !rowAt(solution, "q", 0, stage) && !solution.answer.shadow_prices
      ? "For Q and equally good actions after the first stage, write include=q_values_by_stage in Query."
      : "",
    stage > 0 && Object.keys(solution.amounts).some((key) => key.startsWith(MEASURE))
      ? "Measures are known at the first stage only."
      : "",
    result.slice
      ? "These are the states in view. A filter with = fetches others, and the downloads have all."
      : "",
    result.solution.q || result.slice ? "" : "Q is left out at this size.",
    solution.q && solution.actions.count > MOST_Q_COLUMNS
      ? `Q is shown for ${MOST_Q_COLUMNS} actions; the downloads have all.`
      : "",
  ].join(" ");
}

function drawRows() {
  const { inView, outOfView } = extent();
  // Measured, since the range depends on whether there is a horizontal scroll bar.
  const share =
    scroller.scrollTop && scroller.scrollTop / (scroller.scrollHeight - scroller.clientHeight);
  const first = Math.round(Math.max(0, Math.min(1, share)) * outOfView);
  const rows = Array.from({ length: inView }, (_, i) => {
    const state = order?.[first + i] ?? first + i;
    return html(
      "tr",
      { "aria-rowindex": first + i + 2 },
      ...columns.map(({ cell }) => cell(state)),
    );
  });
  const focused = body.contains(document.activeElement) && document.activeElement?.ariaLabel;
  body.replaceChildren(...rows);
  const again = [...body.querySelectorAll("select")].find(({ ariaLabel }) => ariaLabel === focused);
  again?.focus({ preventScroll: true });
  byId("table-note").textContent = noteOn(first);
}

async function arrangedStates() {
  const { states } = scene.solution;
  const [text, direction] = [filter.value.trim(), sorting?.direction ?? 1];
  const column = columns.find(({ heading }) => heading === sorting?.heading);
  const among = text ? await inBackground("filter", { states, text }) : undefined;
  if (!column) return among;
  const keys = new Float64Array(states.count).map((_, state) => column.key(state));
  return inBackground("sort", { keys, direction, among });
}

async function arrange() {
  const signal = supersede();
  table.querySelectorAll("thead th").forEach((cell) => {
    const isSorted = cell.textContent === sorting?.heading;
    cell.ariaSort = !isSorted ? null : Number(sorting?.direction) > 0 ? "ascending" : "descending";
  });
  table.ariaBusy = "true";
  const arranged = await arrangedStates();
  if (signal.aborted) return;
  order = arranged;
  const { count, inView, outOfView } = extent();
  const pixels = Math.min(outOfView * ROW_HEIGHT, MOST_SCROLLED_PIXELS);
  table.ariaRowCount = String(count + 1);
  scroller.style.setProperty("--in-view", `${(inView + 1) * ROW_HEIGHT}px`);
  scroller.style.setProperty("--out-of-view", `${pixels}px`);
  table.ariaBusy = "false";
  drawRows();
}

function drawHeadings() {
  const headings = columns.map(({ heading, isText }) => {
    const button = html("button", { title: `Sort by ${heading}` }, heading);
    button.addEventListener("click", () => {
      sorting = { heading, direction: sorting?.heading === heading ? -sorting.direction : 1 };
      scroller.scrollTop = 0;
      arrange();
    });
    return html("th", { scope: "col", class: isText ? "text" : undefined }, button);
  });
  byId("table-head").replaceChildren(html("tr", { "aria-rowindex": 1 }, ...headings));
}

/** @param {Scene} next */
export function showTable(next) {
  if (next.result.request.id !== scene?.result.request.id) {
    [sorting, filter.value, scroller.scrollTop] = [undefined, "", 0];
  }
  if (next.solution.states.count !== scene?.solution.states.count) order = undefined;
  const headings = () => JSON.stringify(columns.map(({ heading }) => heading));
  const before = headings();
  [scene, columns] = [next, columnsOf(next)];
  if (headings() !== before) drawHeadings();
  const { kind, variables } = scene.solution.states;
  const example = `${variables[0].name} = ${labelText(valueAt(variables[0], variables[0].size >> 1))}`;
  filter.placeholder = kind === "labels" ? "Part of a name" : `Filter, as in ${example}`;
  arrange();
}

scroller.style.setProperty("--row", `${ROW_HEIGHT}px`);
scroller.addEventListener("scroll", () => table.ariaBusy === "true" || drawRows());
filter.addEventListener("input", () => {
  scroller.scrollTop = 0;
  const { result, solution, slice } = scene;
  if (result.slice) {
    const fixed = withPinnedValues(solution.states, slice.fixed, filter.value.trim());
    if (String(fixed) !== String(slice.fixed)) lookAt(scene, { ...slice, fixed });
  }
  arrange();
});
