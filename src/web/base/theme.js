// Light or dark: as the system prefers, until the user chooses.

import { byId, html } from "./dom.js";

const KEY = "mdpd-theme";
const root = document.documentElement;
const button = byId("theme");
const probe = document.body.appendChild(html("span", { hidden: "" }));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {(() => void)[]} */
const listeners = [];
/** @type {Map<string, string>} Asking for one makes the browser work out the page's style. */
const colors = new Map();

function isDark() {
  return root.dataset.theme === "dark";
}

function apply() {
  colors.clear();
  root.dataset.theme = localStorage.getItem(KEY) ?? (prefersDark.matches ? "dark" : "light");
  button.ariaPressed = String(isDark());
  for (const listener of listeners) listener();
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
  listeners.push(listener);
}

/**
 * One of the colours of base.css, in a form that a canvas takes.
 * @param {string} name
 */
export function themeColor(name) {
  if (!colors.has(name)) {
    probe.style.color = `var(--${name})`;
    colors.set(name, getComputedStyle(probe).color);
  }
  return String(colors.get(name));
}

button.addEventListener("click", () => {
  localStorage.setItem(KEY, isDark() ? "light" : "dark");
  apply();
});
prefersDark.addEventListener("change", apply);
apply();
