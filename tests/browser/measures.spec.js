// Measures, budgets, the frontier, and where the policy leads.

import {
  column,
  drop,
  editor,
  enter,
  expect,
  field,
  heights,
  open,
  openWith,
  pose,
  press,
  solved,
  test,
} from "./support/dashboard.js";

/** Each action is kept for ever, so from the start each amount counts twice. */
const ENGINE = `option gamma = 0.5
state x in 0..0
start x = 0
action speed in 0..2
reward = [0, 3, 4][speed]
measure fuel = speed`;

/** @type {(page: import("@playwright/test").Page, name: string) => import("@playwright/test").Locator} */
const cells = (page, name) => page.locator("#measures tr", { hasText: name }).locator("td");

test("a budget gives a random policy and a shadow price", { tag: "@main" }, async ({ page }) => {
  await openWith(page, ENGINE);
  await expect(cells(page, "fuel").first()).toHaveText(/^4(\.0+)?$/);
  await enter(page, "fuel at most", "-1");
  await expect(page.locator("#problem")).toContainText("no policy keeps fuel");
  await enter(page, "fuel at most", "2.5");
  await expect(column(page, 2)).toHaveText(["1 (75%), 2 (25%)"]);
  await expect(page.locator("#start-value")).toHaveText("6.50000");
  await expect(cells(page, "fuel").last()).toHaveText("1");
  await expect(page.locator("#query")).toHaveValue("constraints.fuel.at_most=2.5");

  await pose(page, "Simulation");
  await press(page, "Simulate");
  await expect(page.locator("#findings")).toContainText("Solver's figure6.5");
  await pose(page, "Your rule");
  await enter(page, "The action, as a formula", "1");
  await expect(page.locator("#findings")).toContainText(/fuel2(\.0+)? against 2\.5/);
  await field(page, "Rule").selectOption("Edited in the table");
  await press(page, "Evaluate");
  await expect(page.locator("#findings")).toContainText(/fuel2\.50* against 2\.5/);
  await enter(page, "fuel at most", "");
  await expect(column(page, 2)).toHaveText(["2"]);
});

test("a start makes a table's further column a measure that can be limited", async ({ page }) => {
  const rows = ["state,action,next,probability,reward,co2", "a,fly,a,1,2,1", "a,walk,a,1,1,0"];
  await openWith(page, rows.join("\n"), "trips.csv");
  await solved(page);
  await enter(page, "Start", "a");
  await enter(page, "co2 at most", "5");
  await expect(page.locator("#start-value")).toHaveText(/^25(\.0+)?$/);
});

test("a model with nothing to chart can still be asked the other questions", async ({ page }) => {
  await openWith(page, { criterion: "average", transitions: [["s", "a", "s", 1, 3]] });
  await solved(page);
  await page.reload();
  await pose(page, "Simulation");
  await press(page, "Simulate");
  await expect(page.locator("#findings")).toContainText("Mean3 ± 0");
});

test("weights and limits are read from a JSON request, and written into it", async ({ page }) => {
  const row = { state: "ill", next: "ill", probability: 1 };
  await openWith(page, {
    gamma: 0.5,
    start: "ill",
    weights: { qaly: 1 },
    constraints: [{ measure: "cost", at_most: 30 }],
    transitions: [
      { ...row, action: "wait", qaly: 0.5, cost: 0 },
      { ...row, action: "treat", qaly: 1, cost: 10 },
    ],
  });
  await expect(column(page, 2)).toHaveText(["treat"]);
  await expect(field(page, "cost at most")).toHaveValue("30");
  await enter(page, "Weight of cost", "-1");
  await enter(page, "qaly at least", "1.25");
  await expect(column(page, 2)).toHaveText(["wait (75%), treat (25%)"]);
  expect(JSON.parse(await editor(page).inputValue())).toMatchObject({
    weights: { qaly: 1, cost: -1 },
    constraints: [
      { measure: "cost", at_most: 30 },
      { measure: "qaly", at_least: 1.25 },
    ],
  });
});

test("a table's further column becomes a measure, and costs stay costs under weights", async ({
  page,
}) => {
  await openWith(
    page,
    "state,action,next,probability,cost,risk\ns,safe,s,1,2,0\ns,bold,s,1,1,1\n",
    "roads.csv",
  );
  await press(page, "Set weights.risk=1");
  await expect(column(page, 2)).toHaveText(["bold"]);

  await drop(
    page,
    "fuel.csv",
    "state,action,next,probability,reward,fuel\ns,slow,s,1,1,0\ns,fast,s,1,2,1\n",
  );
  await press(page, "fuel");
  await enter(page, "Weight of fuel", "-2");
  await expect(column(page, 2)).toHaveText(["slow"]);

  await drop(page, "costs.mdpd", ENGINE.replace("reward = [0, 3, 4]", "cost = [5, 2, 1]"));
  await expect(column(page, 2)).toHaveText(["2"]);
  await enter(page, "Weight of fuel", "2");
  await expect(column(page, 2)).toHaveText(["1"]);
  await expect(page.locator("#facts")).toContainText("Cost from the start8");
});

test("a first weight keeps all that the objective had, also what is paid by time", async ({
  page,
}) => {
  const lines = [
    'option criterion = "average"',
    "state x in 0..0",
    "start x = 0",
    "event ~ race([2])",
    "reward = 5",
    "cost_rate = 3",
    "measure wear = 1",
  ];
  await openWith(page, lines.join("\n"));
  await expect(page.locator("#start-value")).toHaveText(/^7(\.0+)?$/);
  await enter(page, "Weight of wear", "-1");
  await expect(page.locator("#start-value")).toHaveText(/^5(\.0+)?$/);
});

test("the frontier has each corner, with its price and its policy", async ({ page }) => {
  await openWith(page, ENGINE);
  await pose(page, "Frontier");
  await press(page, "Trace");
  const corners = page.getByRole("list", { name: "Corners" }).getByRole("listitem");
  await expect(corners).toContainText([
    /fuel 4, reward 8 .* price of 0 /,
    /fuel 2, reward 6 .* price of 1 /,
    /fuel 0, reward 0 .* price of 3 /,
  ]);
  await heights(page, "question-chart-0", 1).toEqual([0, 6, 8]);
  await corners.nth(1).getByRole("button").click();
  await expect(column(page, 2)).toHaveText(["1"]);
});

test("the long-run shares are drawn, and give way under a horizon", async ({ page }) => {
  await open(page, "machine-repair");
  await field(page, "Which amount to show").selectOption("Long-run share");
  const shares = [2, 15, 2, 2].map((weeks) => (weeks / 21).toPrecision(6));
  await expect(column(page, 5)).toHaveText(shares);
  await expect(page.getByRole("img", { name: "Long-run share against state" })).toBeVisible();
  await field(page, "Criterion").selectOption("finite_horizon");
  await solved(page);
  await field(page, "Which amount to show").selectOption("Share at the stage");
  await expect(column(page, 4)).toHaveText(["1", "0", "0", "0"]);
});
