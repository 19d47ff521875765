// The map of a grid, in a JSON request.

import { locate, splice } from "./json-text.js";
import { mainText, readOption } from "./options.js";
import { withContent } from "./request.js";

/** @import { Request } from "./request.js" */

/**
 * The rows of a grid that the server has accepted, read as it reads them.
 * @param {Request} request
 */
export function readMap(request) {
  const grid = /** @type {{ map?: string[] } | undefined} */ (readOption(request, "grid"));
  return grid?.map?.map((row) => row.trim().toUpperCase());
}

/**
 * @param {Request} request
 * @param {number} row
 * @param {number} column
 * @param {string} kind
 */
export function withCell(request, row, column, kind) {
  const main = mainText(request);
  const place = main && locate(main.text, `/grid/map/${row}`);
  if (!main || place?.key !== String(row)) return request;
  const cells = splice(readMap(request)?.[row] ?? "", { start: column, end: column + 1 }, kind);
  return withContent(request, main.part, splice(main.text, place, JSON.stringify(cells)));
}
