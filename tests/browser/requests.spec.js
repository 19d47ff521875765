// Getting a request in, and its answer out.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import {
  column,
  download,
  drop,
  editor,
  expect,
  open,
  projectFile,
  runCopiedCurl,
  slider,
  solved,
  test,
  type,
} from "./support/dashboard.js";

test("JSON, CSV and npz files can be dropped or opened", async ({ page }) => {
  await open(page);
  await drop(page, "trees.json", await projectFile("docs/examples/forest.json"));
  await expect(column(page, 3)).toHaveText(["26.2440", "29.4840", "33.4840"]);
  await expect(page.locator("#drop-zone")).toBeHidden();

  await drop(page, "robot.csv", await projectFile("docs/examples/robot.csv"));
  await expect(column(page, 2)).toHaveText(["search", "recharge"]);
  await expect(slider(page, "Gamma slider")).toHaveValue("0.95");
  await slider(page, "Gamma slider").fill("0");
  await expect(column(page, 3)).toHaveText(["5", "1"]);
  expect((await runCopiedCurl(page)).values).toEqual([5, 1]);

  const buffer = execFileSync("python3", [
    fileURLToPath(new URL("support/npz.py", import.meta.url)),
  ]);
  const choosing = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Open file" }).click();
  await (await choosing).setFiles({ name: "two.npz", mimeType: "", buffer });
  await expect(column(page, 3)).toHaveText(["6", "2"]);
  await expect(page.locator("#file-note")).toContainText("two.npz");
  await expect(page.locator(".node")).toHaveCount(2);
  await slider(page, "Gamma slider").fill("0.75");
  await expect(column(page, 3)).toHaveText(["12", "4"]);

  await drop(page, "broken.npz", buffer.subarray(0, 100));
  await expect(page.getByRole("alert")).toContainText("npz");
});

test(
  "an error is shown at its place, and goes when it is mended",
  { tag: "@main" },
  async ({ page }) => {
    await open(page, "three-state");
    const good = await editor(page).inputValue();
    for (const [text, line, marked, reason] of [
      [good.replace("0.8, 0.1", "0.7, 0.1"), "Line 9", "[0.7, 0.1, 0.1]", "sum to 0.9"],
      [good.replace('"gamma"', '"gama"'), "Line 4", '"gama": 0.9', "gamma"],
      ['{\n"title": "ééé" ? }', "Line 2", "?", "not valid JSON"],
      ["state x in 0..1\nreward = 2 * y", "Line 2", "y", "y"],
      ["state,action,next,probability\na,go,a,1\nb,go,a,half", "Line 3", /half/, "half"],
    ]) {
      await type(page, String(text));
      await expect(page.getByRole("alert")).toContainText(reason);
      await expect(page.getByRole("alert").getByRole("button").first()).toHaveText(line);
      await expect(page.locator("#editor mark")).toHaveText(marked);
      await expect(page.locator("#no-answer")).toContainText("No answer");
    }
    await type(page, good);
    await solved(page);
    await expect(page.locator("#editor mark, #problem:visible")).toHaveCount(0);
  },
);

test("the answer downloads as CSV and JSON", async ({ page }) => {
  await open(page, "three-state");
  const { values, q_values: q } = JSON.parse(await download(page, "JSON"));
  expect(values[0]).toBeCloseTo(700 / 37, 6);
  expect((await download(page, "CSV")).split("\r\n")).toEqual([
    "state,value,action,q_0,q_1,q_2,optimal_actions",
    ...[0, 0, 1].map((action, state) =>
      [state, values[state], action, ...q[state], `[${action}]`].join(","),
    ),
    "",
  ]);
});

test("tuples are shown as labels, and every state whatever `at` says", async ({ page }) => {
  const [dry, wet] = [
    [0, "dry"],
    [1, "humide é"],
  ];
  await open(page);
  await type(page, {
    gamma: 0.5,
    at: [wet],
    algorithm: "value_iteration",
    max_iterations: 2,
    transitions: [
      [dry, [0, 1], dry, 1, 0],
      [dry, [1, 0], wet, 1, 1],
      [wet, [0, 1], wet, 1, 4],
    ],
  });
  await expect(column(page, 2)).toHaveText(["dry", "humide é"]);
  await expect(column(page, 3)).toHaveText(["(1, 0)", "(0, 1)"]);
  expect(await download(page, "CSV")).toMatch(
    /^\uFEFFstate,.*,status,error_bound\r\n.*,iteration_limit,/,
  );
});

test("labels stay text in the page, in a spreadsheet and in a shell", async ({ page }) => {
  const markup = "<img src=x onerror=alert(1)>";
  const action = "<b>it's $(echo END)</b>";
  const formula = '=SUM(1,"2")';
  await open(page);
  await type(page, {
    description: markup,
    gamma: 0.5,
    transitions: [
      [markup, action, formula, 1, 1],
      [formula, action, formula, 1, 0],
    ],
  });
  await expect(column(page, 1)).toHaveText([markup, formula]);
  await expect(column(page, 2)).toHaveText([action, action]);
  await expect(page.locator("#description")).toHaveText(markup);
  await expect(page.locator(".node").first()).toHaveAccessibleName(
    `State ${markup}: ${action}, value 1`,
  );
  expect(await download(page, "CSV")).toContain(`\r\n"'=SUM(1,""2"")",0,`);
  expect(await runCopiedCurl(page)).toMatchObject({ states: [markup, formula], actions: [action] });
  await expect(page.locator("#solver-page").locator("img, b")).toHaveCount(0);

  await type(page, { gamma: 0.5, transitions: [[markup, action, markup, 0.5]] });
  await expect(page.getByRole("alert")).toContainText(markup);
  await expect(page.locator("#solver-page").locator("img, b")).toHaveCount(0);
});

test("the page's policy allows only its own files", async ({ request }) => {
  const policy = (await request.get("/")).headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'; script-src 'self'; style-src 'self';");
  expect(policy).not.toMatch(/unsafe|\*|https?:/);
});

test("a lost connection is explained, and Solve tries again", async ({ page, context }) => {
  await open(page);
  await context.setOffline(true);
  await page.getByRole("button", { name: "Solve" }).click();
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await context.setOffline(false);
  await page.keyboard.press("Control+Enter");
  await solved(page);
});
