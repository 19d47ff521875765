// The examples, against answers that do not come from the solver.

import { column, expect, open, solved, test } from "./support/dashboard.js";

/** @type {(request: import("@playwright/test").APIRequestContext, name: string, query?: string) => Promise<import("../../src/web/base/types.js").Answer>} */
async function solve(request, name, query = "") {
  const data = await (await request.get(`/examples/${name}`)).text();
  const answer = await (await request.post(`/solve?${query}`, { data })).json();
  expect(answer.status).toBe("optimal");
  return answer;
}

/** @type {(values: unknown[] | undefined, expected: number[]) => void} */
function expectClose(values, expected) {
  expect(values).toEqual(expected.map((value) => expect.closeTo(value, 5)));
}

/**
 * Plain value iteration on a slippery lake.
 * @param {string[]} map
 * @param {number} gamma
 */
function lakeValues(map, gamma) {
  const [cells, side] = [map.join(""), map.length];
  const clamp = (/** @type {number} */ i) => Math.max(0, Math.min(side - 1, i));
  let values = Array.from(cells, () => 0);
  for (let sweep = 0; sweep < 3000; sweep++) {
    values = values.map((_, state) => {
      const [row, across] = [Math.floor(state / side), state % side];
      const worths = [0, 1, 2, 3].map((way) => {
        const next = clamp(row + [0, 1, 0, -1][way]) * side + clamp(across + [-1, 0, 1, 0][way]);
        return cells[next] === "G" ? 1 : gamma * values[next];
      });
      // An action slips every way but backwards, so the best leaves out the worst neighbour.
      const best = (worths.reduce((sum, worth) => sum + worth) - Math.min(...worths)) / 3;
      return "GH".includes(cells[state]) ? 0 : best;
    });
  }
  return values;
}

for (const name of ["frozenlake-4x4", "frozenlake-8x8"]) {
  test(`${name} agrees with plain value iteration`, async ({ request }) => {
    const { grid, gamma } = await (await request.get(`/examples/${name}`)).json();
    expectClose((await solve(request, name)).values, lakeValues(grid.map, gamma));
  });
}

test("the small lake is Gymnasium's, where the goal is reached 14 times in 17", async ({
  request,
}) => {
  const { values } = await solve(request, "frozenlake-4x4", "gamma=1");
  expect(values[0]).toBeCloseTo(14 / 17, 6);
  expectClose(values, (await solve(request, "frozenlake", "gamma=1")).values.map(Number));
});

test("the cliff takes 13 steps along its edge", async ({ request }) => {
  const { values, policy } = await solve(request, "cliff-walking");
  expect(values[36]).toBeCloseTo(-13, 6);
  expect(policy.slice(24, 37)).toEqual([...Array(11).fill(2), 1, 3]);
});

test("the gambler does as well as bold play", async ({ request }) => {
  /** @type {(coins: number) => number} */
  const bold = (coins) =>
    coins % 16 === 0
      ? coins / 16
      : coins < 8
        ? 0.4 * bold(2 * coins)
        : 0.4 + 0.6 * bold(2 * coins - 16);
  expectClose(
    (await solve(request, "gambler")).values,
    Array.from({ length: 17 }, (_, coins) => bold(coins)),
  );
});

test("the forest is never cut", async ({ request }) => {
  const { values, policy } = await solve(request, "forest");
  expectClose(values, [26.244, 29.484, 33.484]);
  expect(policy).toEqual(["wait", "wait", "wait"]);
});

test("the shelf is refilled only when empty", async ({ request }) => {
  expect((await solve(request, "inventory")).policy).toEqual([
    "order 3",
    "order 0",
    "order 0",
    "order 0",
  ]);
  // Over three months with no discount, backward induction gives whole sixteenths.
  const { values } = await solve(request, "inventory", "gamma=1&horizon=3");
  expectClose(values, [67 / 16, 129 / 16, 194 / 16, 227 / 16]);
});

test("the machine costs 5000/3 a week", async ({ request }) => {
  const { gain, policy } = await solve(request, "machine-repair");
  expect(policy).toEqual(["keep", "keep", "overhaul", "replace"]);
  // That policy spends 2, 15, 2 and 2 weeks of 21 in the four states.
  expectClose(gain, Array(4).fill((15 * 1000 + 2 * 4000 + 2 * 6000) / 21));
});

test("every example can be picked, and gets a picture", async ({ page, request }) => {
  await open(page);
  for (const { name, description } of await (await request.get("/examples")).json()) {
    await page.getByRole("combobox", { name: "Model" }).selectOption(name);
    await expect(page.locator("#description")).toContainText(description);
    await solved(page);
    await expect(page.locator("#status")).toHaveText("Optimal");
    await expect(page.locator("#grid:visible, .graph:visible, #policy:visible"), name).toHaveCount(
      1,
    );
    await expect(column(page, 1).first()).toBeVisible();
  }
});
