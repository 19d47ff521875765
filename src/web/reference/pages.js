// Switches between the solver and the API reference, by the address's fragment.

import { byId } from "../base/dom.js";
import { showReference } from "./reference.js";

async function showPage() {
  const isReference = location.hash.startsWith("#api");
  byId("solver-page").hidden = isReference;
  byId("reference-page").hidden = !isReference;
  byId("to-solver").ariaCurrent = isReference ? null : "page";
  byId("to-reference").ariaCurrent = isReference ? "page" : null;
  if (isReference) await showReference(byId("reference-page"));
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
}

export function startPages() {
  addEventListener("hashchange", showPage);
  showPage();
}
