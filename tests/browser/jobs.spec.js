// Long runs and large models.

import { column, drop, expect, open, plotted, solved, test, type } from "./support/dashboard.js";

/** Value iteration needs some 1e10 sweeps for this, so it runs until it is stopped. */
const ENDLESS = {
  gamma: 1 - 1e-9,
  algorithm: "value_iteration",
  transitions: [
    ["a", "stay", "a", 1, 1],
    ["b", "stay", "b", 1, 0],
  ],
};

/** @param {import("@playwright/test").APIRequestContext} request */
function expectNoJobs(request) {
  return expect.poll(async () => (await (await request.get("/jobs")).json()).jobs).toEqual([]);
}

test("a long solve shows progress, and Cancel keeps its best answer", async ({ page, request }) => {
  await open(page);
  await drop(page, "endless.json", JSON.stringify(ENDLESS));
  await expect(page.getByRole("combobox", { name: "Algorithm" })).toHaveValue("value_iteration");
  await expect(page.locator("#progress-text")).toContainText(/Iteration [\d,]+: error bound \d/);
  await expect(page.getByRole("progressbar")).toHaveAttribute("value");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.locator("#status")).toHaveText("Cancelled");
  await expect(column(page, 1)).toHaveText(["a", "b"]);
  await expect(page.getByRole("progressbar")).toBeHidden();
  await expectNoJobs(request);
});

test("a job is deleted when the request changes, or the page is left", async ({
  page,
  request,
}) => {
  await open(page);
  await type(page, ENDLESS);
  await expect(page.getByRole("progressbar")).toBeVisible();
  await page.getByRole("slider").fill("0.5");
  await expect(column(page, 3)).toHaveText([/^2(\.0+)?$/, "0"]);
  await expectNoJobs(request);

  await type(page, ENDLESS);
  await expect(page.getByRole("progressbar")).toBeVisible();
  await page.goto("/healthz");
  await expectNoJobs(request);
});

test("a million states are plotted, scrolled, sorted and searched", async ({ page }) => {
  const map = Array(1000).fill("F".repeat(1000));
  map[600] = `${"F".repeat(500)}G${"F".repeat(499)}`;
  await open(page);
  await drop(
    page,
    "lake.json",
    JSON.stringify({ gamma: 0.5, horizon: 2, grid: { map, success_rate: 1 } }),
  );
  await expect(page.locator("#facts")).toContainText("1,000,000", { timeout: 150_000 });
  await solved(page);
  expect(await page.locator("#answer *").count()).toBeLessThan(3000);
  await expect(page.locator("#grid button")).toHaveCount(400);
  const [{ data }] = (await plotted(page, "values")).series;
  expect(data.length).toBeLessThanOrEqual(1000);
  expect(Math.max(...data.map(({ y }) => y))).toBe(1);

  await page.locator("#table-window").press("End");
  await expect(column(page, 1).last()).toHaveText("999999");
  await expect(column(page, 1).last()).toBeInViewport({ ratio: 0.9 });
  await page.getByRole("button", { name: "Value", exact: true }).dblclick();
  await expect(column(page, 1)).toContainText(["599500", "600499", "600501", "601500", "598500"]);
  await page.getByLabel("Go to state").fill("765432");
  await expect(page.locator("tr.found th")).toHaveText("765432");
});
