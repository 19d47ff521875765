// An answer as a table for a spreadsheet.

import { NO_ACTION, nameAt, qWidth } from "./solution.js";

/** @import { Solution } from "./solution.js" */

/**
 * A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
 * @param {string} name
 */
function nameCell(name) {
  const isFormula = /^(\s*[=+\-@]|[\t\r])/.test(name) && !/^-\d+$/.test(name);
  const text = isFormula ? `'${name}` : name;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Solution} solution */
export function toCsv(solution) {
  const { answer, values, policy, gain, q } = solution;
  const width = qWidth(solution);
  const qHeadings = Array.from({ length: width }, (_, i) => `q_${nameAt(answer.actions, i)}`);
  const headings = ["state", "value", "action", ...(gain ? ["gain"] : []), ...qHeadings];
  const lines = [`${headings.map(nameCell).join(",")}\r\n`];
  values.forEach((value, state) => {
    const action = policy[state] === NO_ACTION ? "" : nameAt(answer.actions, policy[state]);
    const cells = [nameCell(nameAt(answer.states, state)), value, nameCell(action)];
    if (gain) cells.push(gain[state]);
    for (const worth of q?.subarray(state * width, (state + 1) * width) ?? []) {
      cells.push(Number.isNaN(worth) ? "" : worth);
    }
    lines.push(`${cells.join(",")}\r\n`);
  });
  return new Blob([lines.join("")], { type: "text/csv" });
}
