// Widths, themes, contrast and the keyboard.

import axe from "axe-core";
import { expect, open, test, type } from "./support/dashboard.js";

/** @param {import("@playwright/test").Page} page */
async function expectSound(page) {
  await page.evaluate(axe.source);
  /** @type {axe.AxeResults} */
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  const overflow = await page
    .locator("html")
    .evaluate((root) => root.scrollWidth - root.clientWidth);
  expect(overflow).toBe(0);
}

for (const [width, colorScheme, example] of /** @type {const} */ ([
  [1280, "light", "inventory-formulas"],
  [1280, "dark", "frozenlake-4x4"],
  [360, "light", "inventory-formulas"],
  [360, "dark", "gambler"],
])) {
  test(`it fits and is accessible at ${width} pixels, ${colorScheme}`, async ({ page }) => {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    await open(page, example);
    await expect(page.locator("html")).toHaveCSS("color-scheme", colorScheme);
    await expectSound(page);
  });
}

test("on a phone the first screen shows the answer", { tag: "@main" }, async ({ page }) => {
  await page.setViewportSize({ width: 375, height: 667 });
  await open(page);
  for (const id of ["status", "start-value", "policy"]) {
    await expect(page.locator(`#${id}`)).toBeInViewport({ ratio: 0.99 });
  }
  await page.locator("#policy-card").evaluate((card) => card.scrollIntoView());
  await expect(page.getByRole("slider", { name: "mean slider" })).toBeInViewport();
});

test("the API reference fits a phone and is accessible", async ({ page }) => {
  await page.setViewportSize({ width: 360, height: 800 });
  await page.goto("/#api-solve");
  await expect(page.locator("#api-solve")).toHaveAttribute("open");
  await expectSound(page);
});

test("the largest graph, with long names, fits a phone", async ({ page }) => {
  await page.setViewportSize({ width: 360, height: 800 });
  await open(page);
  const names = Array.from({ length: 24 }, (_, i) => `${i}, with a long name`);
  await type(page, {
    gamma: 0.5,
    transitions: names.map((name) => [name, "end", name, 1, 1, true]),
  });
  await expect(page.locator(".node")).toHaveCount(25);
  expect((await page.locator(".graph").boundingBox())?.width).toBeLessThan(360);
});

test("the chosen theme is kept", async ({ page }) => {
  await open(page);
  await page.getByRole("button", { name: "Dark theme" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("Tab reaches every kind of control, and the grid takes one stop", async ({ page }) => {
  await open(page, "frozenlake-4x4");
  const stops = [];
  while (stops.at(-1) !== "rivals" && stops.length < 80) {
    await page.keyboard.press("Tab");
    stops.push(await page.evaluate(() => document.activeElement?.closest("[id]")?.id));
  }
  const controls =
    "example open criterion algorithm gamma gamma-slider curl solve editor-text download-csv " +
    "grid-cells brushes gauges rivals filter query link table-window table-head questions ask";
  expect(stops).toEqual(expect.arrayContaining(controls.split(" ")));
  expect(stops.filter((id) => id === "grid-cells")).toHaveLength(1);
});
