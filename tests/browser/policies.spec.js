// Formulas, and the pictures of their policies.

import {
  column,
  download,
  drop,
  editor,
  expect,
  field,
  heights,
  openWith,
  pointAt,
  pose,
  press,
  slider,
  solved,
  test,
  type,
} from "./support/dashboard.js";

/** Nothing moves, so the best action is the one with the best reward. */
const formulas = (/** @type {string[]} */ ...lines) => ["option gamma = 0.5", ...lines].join("\n");

test(
  "formulas are coloured, and a parameter's slider rewrites and solves them",
  { tag: "@main" },
  async ({ page }) => {
    await openWith(
      page,
      formulas(
        "param level = 4",
        "state x in 0..5",
        "action a in 0..9",
        "reward = -abs(x + a - level)",
      ),
    );
    await expect(page.locator("#editor .key").first()).toHaveText("option");
    await heights(page, "policy").toEqual([4, 3, 2, 1, 0, 0]);
    await slider(page, "level slider").fill("7");
    await heights(page, "policy").toEqual([7, 6, 5, 4, 3, 2]);
    await expect(editor(page)).toHaveValue(/^param level = 7$/m);
  },
);

test(
  "two variables make a heat map, the rest sliders, and the table filters by them",
  { tag: "@main" },
  async ({ page }) => {
    await openWith(
      page,
      formulas(
        "state x in 0..11",
        "state y in 0..9",
        'state sky in ["dry", "wet"]',
        'action go in ["walk", "ride"]',
        'reward = (x - y + (0.5 if sky == "wet" else -0.5)) * (go == "ride")',
      ),
    );
    await solved(page);
    expect(await pointAt(page, "policy", 4, 4)).toBe("x = 4, y = 4, sky = dry: go walk");
    await slider(page, "sky").fill("1");
    expect(await pointAt(page, "policy", 4, 4)).toBe("x = 4, y = 4, sky = wet: go ride");
    await field(page, "Up").selectOption("none");
    await heights(page, "values").toEqual(Array.from({ length: 12 }, (_, x) => 2 * x + 1));

    await page.getByLabel("Filter states").fill("x >= 10, y = 3, sky = wet");
    await expect(column(page, 1)).toHaveText(["10", "11"]);
  },
);

test("a rule's hint can be typed as it stands, and its picture follows the policy's", async ({
  page,
}) => {
  await openWith(
    page,
    formulas("state x in 0..4", "action a in 0..1", 'action go in ["walk", "ride"]', "reward = a"),
  );
  await pose(page, "Your rule");
  const rule = field(page, "The action, as a formula");
  await expect(rule).toHaveAttribute("required");
  await rule.fill(String(await rule.getAttribute("placeholder")));
  await press(page, "Evaluate");
  await heights(page, "question-chart-0", 1).toEqual([0, 0, 0, 0, 0]);
  await page.locator("#policy-layer").selectOption("go");
  await heights(page, "question-chart-0", 1).toEqual([1, 1, 1, 0, 0]);
});

test("tuples make a heat map, and many names a picture and a filter", async ({ page }) => {
  const cells = Array.from({ length: 100 }, (_, i) => [Math.floor(i / 10), i % 10]);
  /** @type {(state: unknown, gain: number) => unknown[][]} */
  const rows = (state, gain) => [
    [state, "keep", state, 1, 0],
    [state, "sell", state, 1, gain],
  ];
  await openWith(page, {
    gamma: 0.5,
    transitions: cells.flatMap(([x, y]) => rows([x, y], x - y - 0.5)),
  });
  await solved(page);
  expect(await pointAt(page, "policy", 7, 2)).toBe("state (7, 2): action sell");

  await type(page, {
    gamma: 0.5,
    transitions: cells.flatMap((_, i) => rows(`room ${i}`, i - 69.5)),
  });
  await heights(page, "policy").toEqual(cells.map((_, i) => Number(i >= 70)));
  await page.getByLabel("Filter states").fill("OM 7");
  await expect(page.locator("#table-note")).toContainText("of 11, from 100 states");
});

test("every stage of a finite horizon is shown", async ({ page }) => {
  await openWith(
    page,
    "option horizon = 5\nstate x in 0..3\naction a in 0..1\nreward = a * (stage - x - 0.5)",
  );
  await solved(page);
  expect(await pointAt(page, "policy", 1, 2)).toBe("stage 1, x = 2: a 0");
  expect(await pointAt(page, "policy", 3, 2)).toBe("stage 3, x = 2: a 1");
  await slider(page, "Stage").fill("3");
  await expect(column(page, 2)).toHaveText(["1", "1", "1", "0"]);
  await expect(column(page, 3)).toHaveText([/^6/, /^4/, /^2/, /^0.5/]);

  // The horizon is an expression, the ties move with the stage, and action 2 goes away.
  await type(
    page,
    "param n = 2\noption horizon = 2 * n\nstate x in 0..1\naction a in 0..2\nrequire a < 2 or stage < 2\ncost = a * (x + 1 - stage)",
  );
  await slider(page, "Stage").fill("2");
  await expect(column(page, 2)).toHaveText(["1", "0 or 1"]);
  await expect(column(page, 4)).toHaveText(["-2", "-1"]);
  await expect(column(page, 6)).toHaveText(["–", "–"]);
  expect(await pointAt(page, "policy", 1, 0)).toBe("stage 1, x = 0: a 0 or 1 or 2");
  await pose(page, "Your rule");
  await field(page, "Rule").selectOption("Always 2");
  await press(page, "Evaluate");
  await expect(page.locator("#findings")).toContainText("2 is not available in 2 states");
});

test("every equally good action is shown", async ({ page }) => {
  await openWith(page, { gamma: 0.5, grid: { map: ["SF", "FG"], success_rate: 1 } });
  await expect(page.locator("#grid button").first()).toHaveAccessibleName(/go down or right$/);
  await type(page, formulas("state x in 0..1", "action a in 0..2", "reward = a >= x + 1"));
  await expect(column(page, 2)).toHaveText(["1 or 2", "2"]);
  await heights(page, "policy", 1).toEqual([2]);
});

test("the map steps through the iterations", async ({ page }) => {
  await openWith(page, {
    gamma: 0.5,
    algorithm: "value_iteration",
    grid: { map: ["SFFG"], success_rate: 1 },
  });
  await solved(page);
  const values = page.locator("#grid button span");
  await slider(page, "Iteration").fill("0");
  await expect(values).toHaveText(["0", "0", "1"]);
  await expect(page.locator("#iteration-note")).toBeVisible();
  await slider(page, "Iteration").fill("1");
  await expect(values).toHaveText(["0", "0.500", "1"]);
  await slider(page, "Iteration").press("End");
  await expect(values).toHaveText(["0.250", "0.500", "1"]);
  await expect(page.locator("#iteration-note")).toBeHidden();
});

test("one cell worth 0 does not wash out the heat map", async ({ page }) => {
  await openWith(page, { gamma: 0.99, grid: { map: ["F#SFFFG"], success_rate: 1 } });
  const cells = page.locator("#grid button");
  await expect(page.locator("#grid-scale")).toContainText("Value 0.97");
  await expect(cells.nth(0)).toHaveCSS("background-color", "rgb(208, 213, 220)");
  await expect(cells.nth(2)).toHaveCSS("background-color", "rgb(237, 248, 177)");
  await expect(cells.nth(5)).toHaveCSS("background-color", /rgb\(37, 5\d, 148\)/);
});

test("rounding noise is not shown as a result", async ({ page }) => {
  const bet = [
    ["s", "bet", "s", 0.1, 2.7],
    ["s", "bet", "t", 0.9, -0.3],
  ];
  await openWith(page, {
    gamma: 0.5,
    start: "s",
    transitions: [
      ...bet,
      ["t", "bet", "t", 0.7, 0.3],
      ["t", "bet", "s", 0.3, -0.7],
      ["t", "quit", "t", 1, -1],
    ],
  });
  await solved(page);
  const { values } = JSON.parse(await download(page, "JSON"));
  expect(values).not.toEqual([0, 0]);
  await expect(column(page, 3)).toHaveText([/^≈?0$/, /^≈?0$/]);
  await heights(page, "values").toEqual([0, 0]);
  await pose(page, "Your rule");
  await field(page, "Rule").selectOption("Always bet");
  await press(page, "Evaluate");
  await expect(page.locator("#findings dd").first()).toHaveText("0");
});

test("a temperature, rates and intervals are each explained", async ({ page }) => {
  await openWith(page, {
    gamma: 0.5,
    temperature: 1,
    transitions: [
      ["s", "a", "s", 1, Math.log(3)],
      ["s", "b", "s", 1, 0],
    ],
  });
  await expect(column(page, 2)).toHaveText(["a (75%), b (25%)"]);
  await expect(page.locator("#promise")).toContainText("temperature 1");

  await drop(
    page,
    "rates.csv",
    "state,action,next,rate,reward_rate\nup,run,down,1,5\ndown,mend,up,4,0\n",
  );
  await expect(page.locator("#promise")).toContainText("by unit of time");
  await field(page, "Criterion").selectOption("average");
  await expect(column(page, 4)).toHaveText([/^4(\.0+)?$/, /^4(\.0+)?$/]);

  await drop(
    page,
    "intervals.csv",
    "state,action,next,lower,upper,reward\na,go,a,0.2,0.6,1\na,go,b,0.4,0.8,1\nb,go,b,1,1,0\n",
  );
  await expect(page.locator("#promise")).toContainText("worst case");
  await expect(column(page, 3)).toHaveText([(1 / (1 - 0.95 * 0.2)).toPrecision(6), /0/]);
  await expect(page.locator(".chances text")).toHaveCount(0);
});
