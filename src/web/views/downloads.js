// The answer as a file, written by the server.

import { byId, html } from "../base/dom.js";
import { toast } from "../base/toast.js";
import { messageOf } from "../server/api.js";

const TYPES = { csv: "text/csv", json: "application/json" };

/**
 * @param {Blob} file
 * @param {string} name
 */
function save(file, name) {
  const href = URL.createObjectURL(file);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {import("../server/solver.js").Result} result */
export function offerDownloads({ request, solution, download }) {
  const stem = request.parts[0].name.replace(/\.[^.]*$/, "");
  const name = `${stem}-${solution.answer.converged ? "" : "partial-"}answer`;
  for (const [extension, type] of Object.entries(TYPES)) {
    byId(`download-${extension}`).onclick = () =>
      download(type).then(
        (file) => save(file, `${name}.${extension}`),
        (error) => toast(messageOf(error)),
      );
  }
}
