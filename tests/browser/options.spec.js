// The text, the controls and the query show one request.

import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import {
  column,
  editor,
  enter,
  expect,
  field,
  open,
  openFiles,
  openWith,
  plotted,
  pose,
  press,
  runCopiedCurl,
  solved,
  test,
  type,
} from "./support/dashboard.js";

const HEADER = "state,action,next,probability,reward";
const ONE_STATE = { gamma: 0.5, transitions: [["a", "stay", "a", 1, 1]] };

test("a file too large to edit takes its gamma along into the curl command", async ({
  page,
}, info) => {
  const transitions = Array.from({ length: 14_100 }, (_, i) => [`s${i}`, "go", `s${i}`, 1, 1]);
  const text = JSON.stringify({ gamma: 0.5, transitions });
  expect(text.length).toBeGreaterThan(384_000);
  await writeFile(info.outputPath("large.json"), text);
  await openWith(page, text, "large.json");
  await solved(page);
  await enter(page, "Gamma", "0.75");
  await expect(column(page, 3).first()).toHaveText(/^4(\.0+)?$/);
  await expect(page.locator("#query")).toHaveValue("gamma=0.75");
  expect((await runCopiedCurl(page, info.outputDir)).values[0]).toBeCloseTo(4);
});

test("Ctrl+Enter solves at the gamma that is being typed", { tag: "@main" }, async ({ page }) => {
  await openWith(page, ONE_STATE);
  await solved(page);
  await field(page, "Gamma").fill("0.9");
  await page.keyboard.press("Control+Enter");
  await expect(column(page, 3)).toHaveText([/^10(\.0+)?$/]);
  await expect(editor(page)).toHaveValue(/"gamma":0.9,/);
});

test(
  "the controls follow the text, and the query, which wins",
  { tag: "@main" },
  async ({ page }) => {
    await openWith(page, ONE_STATE);
    await type(page, { ...ONE_STATE, gamma: 0.8 });
    await expect(field(page, "Gamma")).toHaveValue("0.8");
    await page.locator("#query").fill("gamma=0.75\nobjective=minimize");
    await expect(field(page, "Gamma")).toHaveValue("0.75");
    await expect(field(page, "Objective")).toHaveValue("minimize");
    await expect(column(page, 3)).toHaveText([/^4(\.0+)?$/]);
    await enter(page, "Gamma", "0");
    await expect(page.locator("#query")).toHaveValue("objective=minimize");
    await expect(editor(page)).toHaveValue(/"gamma":0,/);
  },
);

test("a CSV's rewards can be minimised, and are then called costs", async ({ page }) => {
  await openWith(page, `${HEADER}\ns,cheap,s,1,1\ns,dear,s,1,9\n`, "costs.csv");
  await expect(column(page, 2)).toHaveText(["dear"]);
  await field(page, "Objective").selectOption("Minimise");
  await expect(column(page, 2)).toHaveText(["cheap"]);
  await pose(page, "Simulation");
  await press(page, "Simulate");
  await expect(page.getByRole("img", { name: "Episodes against Total cost" })).toBeVisible();
  await field(page, "Criterion").selectOption("average");
  await expect(page.getByRole("columnheader", { name: "Average cost" })).toBeVisible();
  expect(await page.locator(".results").innerText()).not.toMatch(/gain|return/i);
});

test("a criterion comes back with the options that it had", async ({ page }) => {
  const request = { ...ONE_STATE, gamma: 0.8, horizon: 2, final_values: [100] };
  await openWith(page, request);
  await solved(page);
  for (const criterion of ["average", "discounted", "finite_horizon"]) {
    await field(page, "Criterion").selectOption(criterion);
    await solved(page);
  }
  expect(JSON.parse(await editor(page).inputValue())).toEqual(request);
  await expect(column(page, 3)).toHaveText(["65.8000"]);
});

test("the algorithms on offer are just those that the server takes", async ({ page, request }) => {
  await open(page, "forest");
  const data = await editor(page).inputValue();
  const offered = () =>
    page
      .locator("#algorithm option")
      .evaluateAll((all) => all.map((one) => one.getAttribute("value")));
  const all = await offered();
  for (const query of [
    "gamma=0.5",
    "horizon=3",
    "criterion=average&gamma=null",
    "temperature=1",
    "start=young&constraints.reward.at_least=0",
    "l1_radius=0.1&horizon=2",
    "criterion=reach&gamma=null&goal=old",
    "gamma=1&goal=old&objective=minimize",
  ]) {
    await page.locator("#query").fill(query.replaceAll("&", "\n"));
    await page.keyboard.press("Control+Enter");
    await solved(page);
    const taken = [];
    for (const name of all) {
      const reply = await request.post(`/solve?${query}&algorithm=${name}&max_iterations=1`, {
        data,
      });
      if (reply.ok()) taken.push(name);
    }
    expect(await offered(), query).toEqual(taken);
  }
  await page.locator("#query").fill("");
  await solved(page);
  await field(page, "Algorithm").selectOption("gauss_seidel");
  await field(page, "Criterion").selectOption("average");
  await solved(page);
  await expect(field(page, "Algorithm")).toHaveValue("auto");
});

test("a mistyped state is corrected in its field, and locks nothing", async ({ page }) => {
  await open(page, "forest");
  await page.getByRole("radio", { name: "Tracked" }).check();
  await enter(page, "Tracked states", "young, olde");
  await expect(page.locator("#track-field")).toContainText('no state "olde"');
  await expect(page.locator("[inert]")).toHaveCount(0);
  await page.locator("#track").fill("young, old");
  await page.keyboard.press("Enter");
  await expect
    .poll(async () => (await plotted(page, "convergence")).series.map(({ label }) => label))
    .toContain("State old");

  await page.locator("#query").fill("track=olde");
  await expect(page.locator("#problem")).toContainText("olde");
  await enter(page, "Tracked states", "old");
  await solved(page);
});

test("a name with a comma can be tracked, and be the start", async ({ page }) => {
  const rows = ['"Paris, TX",go,"Paris, TX",1,1', '"Rome, GA",go,"Rome, GA",1,2'];
  await openWith(page, [HEADER, ...rows].join("\n"), "towns.csv");
  await solved(page);
  await enter(page, "Start", "Rome, GA");
  await expect(page.locator("#start-value")).toHaveText(/^40(\.0+)?$/);
  await expect(field(page, "Start")).toHaveValue("Rome, GA");
  await page.getByRole("radio", { name: "Tracked" }).check();
  await enter(page, "Tracked states", "Rome, GA, Paris, TX");
  const lasts = async () =>
    (await plotted(page, "convergence")).series
      .slice(0, 2)
      .map(({ label, data }) => [label, data.at(-1)?.y]);
  await expect.poll(lasts).toEqual([
    ["State Rome, GA", expect.closeTo(40)],
    ["State Paris, TX", expect.closeTo(20)],
  ]);
});

test("the next model takes neither the start, the error nor the name of the last", async ({
  page,
}) => {
  await openWith(page, `${HEADER}\na,go,a,1,1\nb,go,b,1,2\n`, "first.csv");
  await solved(page);
  await enter(page, "Start", "b");
  await page.locator("#query").fill("start=b\ngamma=2");
  await expect(page.locator("#problem")).toBeVisible();
  await field(page, "Model").selectOption("forest");
  await solved(page);
  await expect(page.locator("#problem")).toBeHidden();
  await expect(field(page, "Start")).toHaveValue("");

  await enter(page, "Start", "old");
  await type(page, `${HEADER}\nx,go,x,1,1\n`);
  await expect(column(page, 1)).toHaveText(["x"]);
  await expect(field(page, "Start")).toHaveValue("");
  await expect(page.locator("#example :checked")).toHaveText("Untitled");
  await expect(page.locator("#description")).toBeHidden();
});

test("a CSV user can set the terminal states that an error asks for", async ({ page }) => {
  await openWith(page, `${HEADER}\na,go,home,1,7\n`, "trip.csv");
  await press(page, "Set terminal…");
  await page.keyboard.type("home");
  await expect(column(page, 3)).toHaveText(["7", "0"]);
});

test("an npz user can set the layout that an error asks for", async ({ page }) => {
  await open(page);
  const script = fileURLToPath(new URL("support/npz.py", import.meta.url));
  await openFiles(page, { "square.npz": execFileSync("python3", [script, "square"]) });
  await press(page, "Set layout=action-state-next");
  await expect(column(page, 3)).toHaveText(["6", "2"]);
});

test("a table opens together with a file of its rewards", async ({ page }) => {
  await open(page);
  await openFiles(page, {
    "transitions.csv": "state,action,next,probability\na,go,a,1\n",
    "rewards.csv": "state,action,reward\na,go,3\n",
  });
  await expect(column(page, 3)).toHaveText([/^60(\.0+)?$/]);
  await press(page, "rewards.csv");
  await type(page, "state,action,reward\na,go,4\n");
  await expect(column(page, 3)).toHaveText([/^80(\.0+)?$/]);
});
