// Long runs and large models.

import { readFile } from "node:fs/promises";
import {
  column,
  drop,
  expect,
  open,
  openWith,
  plotted,
  pointAt,
  press,
  slider,
  solved,
  test,
  type,
} from "./support/dashboard.js";
import { startServer } from "./support/server.js";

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

test(
  "a long solve shows progress, and Cancel keeps its best answer",
  { tag: "@main" },
  async ({ page, request }) => {
    await open(page);
    await drop(page, "endless.json", JSON.stringify(ENDLESS));
    await expect(page.getByRole("combobox", { name: "Algorithm" })).toHaveValue("value_iteration");
    await expect(page.locator("#progress-text")).toContainText(/Iteration [\d,]+: error bound \d/);
    await expect(page.getByRole("progressbar")).toHaveAttribute("value");
    await page.getByRole("button", { name: "Cancel" }).click();
    await expect(page.locator("#status")).toHaveText("Cancelled");
    await expect(column(page, 1)).toHaveText(["a", "b"]);
    await expect(page.getByRole("progressbar")).toBeHidden();
    await page.getByRole("combobox", { name: "Model" }).selectOption("forest");
    await expectNoJobs(request);
  },
);

test("a job is deleted when the request changes, or the page is left", async ({
  page,
  request,
}) => {
  await open(page);
  await type(page, ENDLESS);
  await expect(page.getByRole("progressbar")).toBeVisible();
  await slider(page, "Gamma slider").fill("0.5");
  await expect(column(page, 3)).toHaveText([/^2(\.0+)?$/, "0"]);
  await expectNoJobs(request);

  await type(page, ENDLESS);
  await expect(page.getByRole("progressbar")).toBeVisible();
  await page.goto("/healthz");
  await expectNoJobs(request);
});

test("a cancelled finite horizon is marked as partial, also in its CSV", async ({ page }) => {
  const lines = [
    "option horizon = 20000",
    "state x in 0..199",
    "action a in 0..199",
    "x' ~ binomial(199, (x * a + 1) / 40000)",
    "reward = sin(x + a)",
  ];
  await openWith(page, lines.join("\n"), "long.mdpd");
  await expect(page.locator("#progress-text")).toContainText(/Iteration [1-9]/);
  await press(page, "Cancel");
  await expect(page.locator("#status")).toHaveText("Cancelled");
  const promise = String(await page.locator("#promise").textContent());
  const [, count, first] =
    /^Partial: only the last ([\d,]+) stages? of 20,000 .* stage ([\d,]+) on/.exec(promise) ?? [];
  expect(Number(count.replace(",", "")) + Number(first.replace(",", ""))).toBe(20_000);
  await expect(page.locator("#table-note")).toContainText(`At stage ${first}.`);

  const started = page.waitForEvent("download");
  await press(page, "Download CSV");
  const file = await started;
  expect(file.suggestedFilename()).toBe("long-partial-answer.csv");
  const [header, row] = (await readFile(await file.path(), "utf8")).split("\r\n", 2);
  expect(header).toMatch(/^stage,.*,status,error_bound$/);
  expect(row).toMatch(new RegExp(`^${first.replace(",", "")},.*,cancelled,[^,]*$`));
});

test("a run says that the server has stopped, and resumes when it is back", async ({ page }) => {
  const server = await startServer();
  const progress = page.locator("#progress-text");
  try {
    await page.goto(server.url);
    await solved(page);
    await type(page, ENDLESS);
    await expect(progress).toContainText("Iteration");
    await server.crash();
    await expect(progress).toContainText("cannot be reached");
    await server.restart();
    await expect(progress).toContainText("Iteration");

    await server.crash();
    await expect(progress).toContainText("cannot be reached");
    await press(page, "Cancel");
    await expect(page.locator("#no-answer")).toContainText("Cancelled");
    await expect(progress).toBeHidden();
  } finally {
    await server.stop();
  }
});

test("of a million states with variables, only the slice in view is fetched", async ({ page }) => {
  /** @type {Promise<number>[]} */
  const sizes = [];
  page.on("response", (reply) => {
    if (reply.url().includes("/result")) sizes.push(reply.body().then(({ length }) => length));
  });
  const states = ["x", "y", "z"].map((name) => `state ${name} in 0..99`);
  const lines = ["option gamma = 0.5", ...states, "action a in 0..1", "reward = z if a else x + y"];
  await openWith(page, lines.join("\n"), "cube.mdpd");
  await solved(page);
  await expect(page.locator("#facts")).toContainText("1,000,000");
  await slider(page, "z").fill("70");
  await expect(column(page, 3).first()).toHaveText("70");
  expect(await pointAt(page, "policy", 20, 20)).toMatch(/z = 70: a 1$/);
  expect(await pointAt(page, "policy", 60, 60)).toMatch(/z = 70: a 0$/);
  await expect(column(page, 5).first()).toHaveText(/^140(\.0+)?$/);
  expect(sizes).toHaveLength(2);
  expect(Math.max(...(await Promise.all(sizes)))).toBeLessThan(1e6);
  page.removeAllListeners("response");

  await slider(page, "Gamma slider").fill("0");
  await expect(column(page, 5).first()).toHaveText("70");
});

test("of two long variables only a sample is fetched, and the filter fetches others", async ({
  page,
}) => {
  const lines = ["option gamma = 0", "state x in 1..5000", "state y in 0..59", "action a in 0..0"];
  await openWith(page, [...lines, "reward = 100 * x + y"].join("\n"), "sheet.mdpd");
  await expect(page.locator("#table-note")).toContainText("of 30,000");
  await page.getByLabel("Filter states").fill("x = 4327, y = 7");
  await expect(column(page, 4)).toHaveText(["432707"]);
  expect(await pointAt(page, "values", 250, 30)).toMatch(/^x = 25\d7, y = 30: Value 25\d730;/);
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
  expect(await page.locator(".results *").count()).toBeLessThan(3000);
  await expect(page.locator("#grid button")).toHaveCount(400);
  const [{ data }] = (await plotted(page, "values")).series;
  expect(data.length).toBeLessThanOrEqual(1000);
  expect(Math.max(...data.map(({ y }) => y))).toBe(1);

  await page.locator("#table-window").press("End");
  await expect(column(page, 1).last()).toHaveText("999999");
  await expect(column(page, 1).last()).toBeInViewport({ ratio: 0.9 });
  await page.getByRole("button", { name: "Value", exact: true }).dblclick();
  await expect(column(page, 1)).toContainText(["599500", "600499", "600501", "601500", "598500"]);
  await page.getByLabel("Filter states").fill("765432");
  await expect(column(page, 1)).toHaveText(["765432"]);
});
