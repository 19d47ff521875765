// What an answer looks like.

import {
  column,
  editor,
  expect,
  open,
  plotted,
  slider,
  solved,
  test,
  type,
} from "./support/dashboard.js";

test(
  "a grid is drawn as a map, with nothing from elsewhere",
  { tag: "@main" },
  async ({ page, server }) => {
    const origins = new Set();
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    await open(page, "frozenlake-4x4");
    await expect(page.locator("#status")).toHaveText("Optimal");
    const cells = page.locator("#grid button");
    await expect(cells).toHaveCount(16);
    await expect(cells.first()).toHaveAccessibleName("State 0: start, value 0.180, go left");
    await expect(cells.last()).toHaveAccessibleName("State 15: goal");
    await expect(cells.nth(3)).toHaveCSS("background-color", "rgb(237, 248, 177)");
    const bars = (await plotted(page, "values")).series;
    expect(bars.map(({ label }) => label)).toEqual(["left", "down", "right", "up"]);
    expect(bars[0].data[0]).toEqual({ x: 0, y: expect.closeTo(0.180472, 5) });
    await page.locator("#table-window").press("End");
    await expect(column(page, 1).last()).toHaveText("15");
    expect([...origins]).toEqual([server]);
  },
);

test("a click or a key edits a cell", async ({ page }) => {
  await open(page, "frozenlake-4x4");
  const cells = page.locator("#grid button");
  await cells.nth(14).click();
  await expect(editor(page)).toHaveValue(/"FFFH",\n +"HFHG"/);
  await expect(cells.first()).toHaveAccessibleName(/value 0,/);
  await page.keyboard.press("Enter");
  await expect(cells.first()).toHaveAccessibleName(/value 0.180,/);

  await page.getByRole("radio", { name: "Wall" }).check();
  await cells.first().focus();
  for (const key of ["ArrowRight", "ArrowDown", "Space"]) await page.keyboard.press(key);
  await expect(cells.nth(5)).toHaveAccessibleName("State 5: wall");
  await expect(cells.nth(5)).toBeFocused();
});

test("the graph shows the chosen actions, and follows the gamma slider", async ({ page }) => {
  await open(page, "three-state");
  await expect(page.locator(".node")).toHaveCount(3);
  await expect(page.locator(".node").nth(1)).toHaveAccessibleName("State 1: action 0, value 0");
  await expect(page.locator(".chances text")).toHaveText(["0.7", "0.3", "1", "0.8", "0.1", "0.1"]);
  await slider(page, "Gamma slider").focus();
  for (let step = 0; step < 5; step++) await page.keyboard.press("ArrowRight");
  await expect(editor(page)).toHaveValue(/"gamma": 0.95,/);
  await expect(page.locator(".node").nth(1)).toHaveAccessibleName(/action 2, value 1.17982/);
});

test("the controls rewrite the request, under its own names", async ({ page }) => {
  await open(page);
  await type(page, '{"transitions": [["a", "stay", "a", 1, 2]], "discount": 0.5}');
  await expect(column(page, 3)).toHaveText(["4"]);
  await page.getByLabel("Criterion").selectOption("Finite horizon");
  await page.getByLabel("Stages").fill("2");
  await page.getByLabel("Stages").press("Enter");
  await expect(column(page, 3)).toHaveText(["3"]);
  expect(JSON.parse(await editor(page).inputValue())).toMatchObject({ discount: 0.5, horizon: 2 });
  await page.getByLabel("Criterion").selectOption("Average reward");
  await expect(page.getByRole("columnheader", { name: "Gain" })).toBeVisible();
  await expect(editor(page)).toHaveValue(
    '{"criterion": "average","transitions": [["a", "stay", "a", 1, 2]]}',
  );
});

test("the table sorts by any column, with missing Q-values last", async ({ page }) => {
  await open(page, "three-state");
  await expect(page.locator("#table-body tr").nth(1).getByRole("cell")).toHaveText([
    "0",
    "0",
    "0",
    "–",
    "-4.87971",
  ]);
  for (const [heading, states] of [
    ["Value", "102"],
    ["Value", "201"],
    ["Q(2)", "102"],
    ["Q(2)", "012"],
    ["Action", "012"],
    ["Action", "201"],
  ]) {
    await page.getByRole("button", { name: heading, exact: true }).click();
    await expect(page.locator("#table")).toHaveAttribute("aria-busy", "false");
    await expect(column(page, 1)).toHaveText([...states]);
  }
  await expect(page.locator("[aria-sort=descending]")).toHaveText("Action");
});

test("infinite values and long integer labels are shown as they are", async ({ page }) => {
  await open(page);
  const [a, b] = ["9007199254740992", "9007199254740993"];
  await type(page, `{"gamma": 1, "transitions": [[${a}, 0, ${a}, 1, 1], [${b}, 0, ${b}, 1, 0]]}`);
  await expect(column(page, 1)).toHaveText([a, b]);
  await expect(column(page, 3)).toHaveText(["∞", "0"]);
  await expect(page.locator("#values-note")).toContainText("1 infinite value");
});

test("convergence is on a log axis, with algorithms overlaid", async ({ page }) => {
  await open(page, "three-state");
  await page.getByRole("checkbox", { name: "Policy iteration" }).uncheck();
  await page.getByRole("checkbox", { name: "Q-learning" }).check();
  const labels = async () => (await plotted(page, "convergence")).series.map(({ label }) => label);
  await expect.poll(labels).toEqual(["Auto", "Value iteration", "Q-learning"]);
  const bound = await plotted(page, "convergence");
  expect(bound.axis).toBe("logarithmic");
  expect(bound.series[1].data.at(-1)?.y).toBeLessThan(1e-6);

  // From zeros, the first sweep of value iteration gives 7, 0 and 32.
  for (const [measure, first] of Object.entries({ Residual: 32, "Summed change": 39 })) {
    await page.getByRole("radio", { name: measure }).check();
    const { axis, series } = await plotted(page, "convergence");
    expect([axis, series[1].data[0].y]).toEqual(["logarithmic", expect.closeTo(first)]);
  }
  await page.getByRole("checkbox", { name: "Q-learning" }).uncheck();
  await page.getByRole("radio", { name: "Tracked" }).check();
  await page.getByLabel("Tracked states").fill("0, 2");
  await page.getByLabel("Tracked states").press("Enter");
  await solved(page);
  await expect.poll(labels).toContain("Value iteration, state 2");
  const { series } = await plotted(page, "convergence");
  expect(series.slice(2).map(({ data }) => data[0].y)).toEqual([
    expect.closeTo(7),
    expect.closeTo(32),
  ]);
});

test("the API reference has every operation, and its links lead somewhere", async ({
  page,
  request,
}) => {
  await open(page);
  await page.getByRole("link", { name: "API reference" }).click();
  const { paths } = await (await request.get("/openapi.json")).json();
  const operations = Object.values(paths)
    .flatMap(Object.keys)
    .filter((key) => key !== "parameters");
  await expect(page.locator(".method")).toHaveCount(operations.length);
  const solve = page.locator("#api-solve");
  await solve.locator("summary").click();
  await expect(solve.getByText("error_bound", { exact: true }).first()).toBeVisible();
  await solve.getByRole("link", { name: "SolveRequest" }).click();
  await expect(page.locator("#api-SolveRequest")).toHaveAttribute("open");
  const targets = await page
    .locator(".reference a[href^='#']")
    .evaluateAll((links) =>
      links.map((link) => document.querySelector(String(link.getAttribute("href"))) !== null),
    );
  expect(new Set(targets)).toEqual(new Set([true]));
});
