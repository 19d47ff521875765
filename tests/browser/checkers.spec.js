// PRISM, JANI and DRN models.

import {
  editor,
  enter,
  expect,
  field,
  open,
  openFiles,
  openWith,
  pointAt,
  press,
  projectFile,
  test,
} from "./support/dashboard.js";

test(
  "a PRISM model is asked a property, with other constants",
  { tag: "@main" },
  async ({ page }) => {
    await openWith(page, await projectFile("docs/examples/retry.prism"), "retry.prism");
    await expect(page.locator("#problem")).toContainText("say what to compute");
    await enter(page, "Property", "Pmax=? [F got]");
    await expect(page.locator("#start-value")).toHaveText("0.992000");
    expect(await pointAt(page, "policy", 1, 0)).toBe("used = 1, got = false: action send");
    await press(page, "Compute");
    // Each try takes one unit, and follows a loss.
    await expect(page.locator("#measures")).toContainText("energy1.24");
    await enter(page, "Property", "Pmax=? [F<=2 got]");
    await expect(page.locator("#start-value")).toHaveText("0.980000");
    expect(await pointAt(page, "values", 1, 0)).toMatch(
      /^stage 1, used = 0, got = false: Chance 0.9/,
    );
    await enter(page, "Property", "Pmax=? [F got]");
    await enter(page, "tries", "1");
    await enter(page, "loss", "0.5");
    await expect(page.locator("#start-value")).toHaveText("0.500000");
    await enter(page, "Property", "P>0.6 [F got]");
    await expect(page.locator("#facts")).toContainText("Does not hold");
  },
);

test("a PRISM model opens together with its properties", async ({ page }) => {
  await open(page);
  await expect(field(page, "Property")).toBeHidden();
  await openFiles(page, {
    "retry.prism": await projectFile("docs/examples/retry.prism"),
    "retry.props": '"best": Pmax=? [F got];\n"worst": Pmin=? [F got];\n',
  });
  await expect(page.locator("#property-names option")).toHaveText(["best", "worst"]);
  await enter(page, "Property", "worst");
  // One boost and one plain try both fail with a chance of 0.1 times 0.2.
  await expect(page.locator("#start-value")).toHaveText("0.980000");
  await press(page, "retry.props");
  await expect(editor(page)).toHaveValue(/^"best"/);
});

test("a JANI model is asked its own property", async ({ page }) => {
  /** @type {{ name: string, request: { jani: string } }[]} */
  const cases = JSON.parse(String(await projectFile("tests/cases/jani.json")));
  const model = cases.find(({ name }) => name === "JANI, rewards on exit")?.request.jani;
  await openWith(page, String(model), "two.jani");
  await expect(page.locator("#start-value")).toHaveText(/^20(\.0+)?$/);
  await expect(page.locator("#property-names option")).toHaveText(["q"]);
});

test("a DRN file is asked for a chance, which has no discount", async ({ page }) => {
  await openWith(page, await projectFile("docs/examples/toll.drn"), "toll.drn");
  await expect(page.locator("#problem")).toContainText("say what to compute");
  await enter(page, "Property", 'Pmin=? [F<=1 "there"]');
  await expect(page.locator("#start-value")).toHaveText("0.250000");
  await expect(page.locator("#criterion")).toHaveValue("reach");
  await expect(page.locator("#gamma-field")).toBeHidden();
});
