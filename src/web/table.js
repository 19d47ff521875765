// The table of values, policy and Q. Only the rows in view exist: they stay put, and are refilled
// as an empty element of the full height scrolls behind them.

import { latestOnly } from "./api.js";
import { inBackground } from "./background.js";
import { byId, html } from "./dom.js";
import { formatCount, formatInColumn } from "./format.js";
import { actionName } from "./names.js";
import { NO_ACTION, findState, nameAt, qColumn, qWidth } from "./solution.js";

/** @import { Result } from "./solver.js" */

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {() => Float64Array} keys What it sorts by, for each state.
 * @property {(state: number) => HTMLTableCellElement} cell
 */

const ROW_HEIGHT = 30;
const ROWS_IN_VIEW = 10;
/** Browsers cap an element's height, Firefox at 17 million pixels. */
const MOST_SCROLLED_PIXELS = 8e6;
const MOST_Q_COLUMNS = 200;

const scroller = byId("table-window");
const table = byId("table");
const finder = byId("find", HTMLInputElement);
const supersede = latestOnly();

/** @type {Result} */
let current;
/** @type {Column[]} */
let columns = [];
/** @type {Uint32Array | undefined} The states by row, unless they are in their own order. */
let order;
let sorting = { column: 0, direction: 1 };
let found = -1;

/**
 * @param {number} value
 * @param {boolean} [isChosen]
 */
function numberCell(value, isChosen) {
  const title = Number.isNaN(value) ? "Not available" : String(value);
  return html("td", { class: isChosen ? "chosen" : undefined, title }, formatInColumn(value));
}

/**
 * @param {string} heading
 * @param {Float64Array} numbers
 * @returns {Column}
 */
function numberColumn(heading, numbers) {
  return { heading, keys: () => numbers, cell: (state) => numberCell(numbers[state]) };
}

/**
 * @param {Result} result
 * @returns {Column[]}
 */
function columnsOf(result) {
  const { answer, values, policy, gain, q } = result.solution;
  const width = qWidth(result.solution);
  /** @type {(tag: "th" | "td", name: string) => HTMLTableCellElement} */
  const nameCell = (tag, name) => html(tag, { title: name }, name);
  return [
    {
      heading: "State",
      keys: () => values.map((_, state) => state),
      cell: (state) => nameCell("th", nameAt(answer.states, state)),
    },
    {
      heading: "Action",
      keys: () => values.map((_, state) => (policy[state] === NO_ACTION ? NaN : policy[state])),
      cell: (state) => nameCell("td", actionName(result, policy[state])),
    },
    ...(gain ? [numberColumn("Gain", gain)] : []),
    numberColumn("Value", values),
    ...Array.from({ length: Math.min(width, MOST_Q_COLUMNS) }, (_, action) => ({
      heading: `Q(${actionName(result, action)})`,
      keys: () => qColumn(result.solution, action),
      cell: (/** @type {number} */ state) =>
        numberCell(q?.[state * width + action] ?? NaN, policy[state] === action),
    })),
  ];
}

function extent() {
  const count = current.solution.values.length;
  const inView = Math.min(count, ROWS_IN_VIEW);
  const outOfView = count - inView;
  return {
    count,
    inView,
    outOfView,
    pixels: Math.min(outOfView * ROW_HEIGHT, MOST_SCROLLED_PIXELS),
  };
}

/** Measured, since it depends on whether there is a horizontal scroll bar. */
function scrollRange() {
  return scroller.scrollHeight - scroller.clientHeight;
}

function drawRows() {
  const { count, inView, outOfView } = extent();
  const first = Math.round(
    Math.max(0, Math.min(1, scroller.scrollTop / scrollRange() || 0)) * outOfView,
  );
  const rows = Array.from({ length: inView }, (_, i) => {
    const state = order?.[first + i] ?? first + i;
    const attributes = {
      "aria-rowindex": first + i + 2,
      class: state === found ? "found" : undefined,
    };
    return html("tr", attributes, ...columns.map(({ cell }) => cell(state)));
  });
  byId("table-body").replaceChildren(...rows);
  const width = qWidth(current.solution);
  byId("table-note").textContent = [
    `Rows ${formatCount(first + 1)} to ${formatCount(first + inView)} of ${formatCount(count)}.`,
    width === 0 ? "Q is left out at this size." : "",
    width > MOST_Q_COLUMNS
      ? `Q is shown for ${MOST_Q_COLUMNS} actions; the downloads have all.`
      : "",
  ].join(" ");
}

async function sort() {
  const signal = supersede();
  const { column, direction } = sorting;
  table.querySelectorAll("thead th").forEach((heading, i) => {
    heading.ariaSort = i !== column ? null : direction > 0 ? "ascending" : "descending";
  });
  table.ariaBusy = "true";
  const isNatural = column === 0 && direction > 0;
  const sorted = isNatural
    ? undefined
    : await inBackground("sort", { keys: columns[column].keys(), direction });
  if (signal.aborted) return;
  order = sorted?.order;
  table.ariaBusy = "false";
  drawRows();
}

function drawHeadings() {
  const headings = columns.map(({ heading }, column) => {
    const button = html("button", { title: `Sort by ${heading}` }, heading);
    button.addEventListener("click", () => {
      sorting = { column, direction: sorting.column === column ? -sorting.direction : 1 };
      scroller.scrollTop = 0;
      sort();
    });
    return html("th", { scope: "col" }, button);
  });
  byId("table-head").replaceChildren(html("tr", { "aria-rowindex": 1 }, ...headings));
}

/** @param {Result} result */
export function showTable(result) {
  const outline = () =>
    JSON.stringify([current?.solution.values.length, columns.map(({ heading }) => heading)]);
  const before = outline();
  [current, columns] = [result, columnsOf(result)];
  if (outline() !== before) {
    [sorting, order, found] = [{ column: 0, direction: 1 }, undefined, -1];
    finder.value = "";
    scroller.scrollTop = 0;
    drawHeadings();
  }
  const { count, inView, pixels } = extent();
  table.ariaRowCount = String(count + 1);
  scroller.style.setProperty("--row", `${ROW_HEIGHT}px`);
  scroller.style.setProperty("--in-view", `${(inView + 1) * ROW_HEIGHT}px`);
  scroller.style.setProperty("--out-of-view", `${pixels}px`);
  sort();
}

scroller.addEventListener("scroll", drawRows);
finder.addEventListener("input", () => {
  found = findState(current.solution, finder.value.trim());
  finder.ariaInvalid = String(found < 0 && finder.value !== "");
  if (found >= 0) {
    const { outOfView } = extent();
    const row = order?.indexOf(found) ?? found;
    scroller.scrollTop = ((row - ROWS_IN_VIEW / 2 + 1) / outOfView) * scrollRange();
  }
  drawRows();
});
