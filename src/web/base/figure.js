// A chart with its legend and a caption. On a heat map, the caption tells of the cell pointed at.

import { chartOn, placeOnChart } from "./charts.js";
import { html } from "./dom.js";

/** @typedef {import("./charts.js").Plot & { caption?: string }} Figure */

/**
 * @param {string} id Of its canvas.
 * @returns {{ element: HTMLElement, draw: (figure: Figure) => void }}
 */
export function makeFigure(id) {
  const canvas = html("canvas", { id, role: "img" });
  const legend = html("div", { id: `${id}-scale`, class: "scale" });
  const caption = html("figcaption", { id: `${id}-note`, class: "caption" });
  const element = html("figure", {}, legend, html("div", { class: "plot" }, canvas), caption);
  const drawChart = chartOn(canvas);
  /** @type {Figure | undefined} */
  let shown;

  /** @param {MouseEvent} event */
  function point(event) {
    const [map, place] = [shown?.map, placeOnChart(canvas, event)];
    if (!map || !place) return;
    const isInside = [place.x, place.y].every((share) => share >= 0 && share < 1);
    const cell = Math.floor(place.y * map.height) * map.width + Math.floor(place.x * map.width);
    caption.textContent = (isInside && map.describe(cell)) || (shown?.caption ?? "");
  }
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerdown", point);
  canvas.addEventListener("mouseleave", () => (caption.textContent = shown?.caption ?? ""));

  return {
    element,
    draw(figure) {
      shown = figure;
      canvas.ariaLabel = `${figure.y.title} against ${figure.x.title}`;
      legend.replaceChildren(...(figure.map?.scale.legend() ?? []));
      caption.textContent = figure.caption ?? "";
      drawChart(figure);
    },
  };
}
