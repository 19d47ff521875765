// Questioning an answer: parameters, rules, simulation and the sweep.

import {
  enter,
  expect,
  field,
  heights,
  open,
  openWith,
  plotted,
  pose,
  press,
  test,
} from "./support/dashboard.js";

const SHOP = `option gamma = 0.5
param price = 4
state x in 0..2
start x = 0
action a in 0..2 - x
reward = price * a
measure work = a * price * price`;
const TOSS = {
  gamma: 0.5,
  transitions: [
    ["s", "toss", "s", 0.5, 10, true],
    ["s", "toss", "s", 0.5, 0, true],
    ["s", "leave", "s", 1, 1, true],
  ],
};

test(
  "the start's value and measures are charted against a parameter",
  { tag: "@main" },
  async ({ page }) => {
    await openWith(page, SHOP);
    await pose(page, "Parameter");
    await field(page, "To").fill("3");
    await press(page, "Chart");
    await heights(page, "question-chart-0").toEqual([4, 8, 12]);
    await heights(page, "question-chart-1").toEqual([4, 16, 36]);
  },
);

test("a rule as a formula stands beside the optimum", { tag: "@main" }, async ({ page }) => {
  await openWith(page, SHOP);
  await pose(page, "Your rule");
  await enter(page, "The action, as a formula", "1 if x < 2 else 0");
  await expect(page.locator("#findings")).toContainText(/From the start8(\.0+)? against 16/);
  await heights(page, "question-chart-0", 0).toEqual([2, 1, 0]);
  await heights(page, "question-chart-0", 1).toEqual([1, 1, 0]);
  await expect(page.getByRole("columnheader", { name: "Regret" })).toBeVisible();
});

test("a rule is made by editing the table", async ({ page }) => {
  await openWith(page, SHOP);
  await pose(page, "Your rule");
  await field(page, "Rule").selectOption("Edited in the table");
  await page.getByLabel("Your action where x = 1").selectOption("0");
  await expect(page.locator("#findings")).toContainText(/Largest regret8(\.0+)?Wherex = 1/);
});

test("always one action says what it does where that is not available", async ({ page }) => {
  await openWith(page, SHOP.replace("price * a", "-price * a"));
  await pose(page, "Your rule");
  await field(page, "Rule").selectOption("Always 2");
  await press(page, "Evaluate");
  await expect(page.locator("#findings")).toContainText("2 is not available in 2 states");
  await heights(page, "question-chart-0", 1).toEqual([2, 1, 0]);
});

test("a rule's result clears when another is picked", async ({ page }) => {
  await openWith(page, TOSS);
  await pose(page, "Your rule");
  for (const [rule, regret] of Object.entries({ "Act at random": "2", "Always leave": "4" })) {
    await field(page, "Rule").selectOption(rule);
    await expect(page.locator("#findings")).toBeEmpty();
    await expect(page.getByRole("columnheader", { name: "Regret" })).toHaveCount(0);
    await press(page, "Evaluate");
    await expect(page.locator("#findings dd").first()).toHaveText(regret);
  }
});

test(
  "simulation gives the worst case, and the chance of falling below a level",
  { tag: "@main" },
  async ({ page }) => {
    await openWith(page, TOSS);
    await pose(page, "Simulation");
    await enter(page, "Chance of falling below", "3");
    await expect(page.locator("#findings")).toContainText(
      /Solver's figure5.*Middle 90%0 to 10Worst case seen0Below 3(4[89]|5[01])/,
    );
    const [{ data }] = (await plotted(page, "question-chart-0")).series;
    expect(data.reduce((sum, { y }) => sum + y, 0)).toBe(10_000);
  },
);

test("a histogram of one bin has a bar", async ({ page }) => {
  await open(page, "cliff-walking");
  await pose(page, "Simulation");
  await press(page, "Simulate");
  await heights(page, "question-chart-0").toEqual([10_000]);
  const { width, height } = await page.evaluate(() =>
    Reflect.get(window, "Chart")
      .getChart("question-chart-0")
      .getDatasetMeta(0)
      .data[0].getProps(["width", "height"]),
  );
  expect(Math.min(width, height)).toBeGreaterThan(20);
});

test("the sweep finds switches up to the model's own gamma", async ({ page }) => {
  // Waiting pays 1 for ever from the next step on, which beats 199 now from a gamma of 0.995.
  const transitions = [
    ["s", "take", "s", 1, 199, true],
    ["s", "wait", "rich", 1, 0],
    ["rich", "wait", "rich", 1, 1],
  ];
  await openWith(page, { gamma: 0.999, transitions });
  await pose(page, "Gamma sweep");
  await press(page, "Sweep gamma");
  await expect(page.locator("#findings")).toContainText(
    /from 0 to 0\.999,.*0\.99(5|49)\d* state s: take → wait/,
  );
});
