// Work is kept, undone and shared.

import {
  column,
  copied,
  editor,
  enter,
  expect,
  field,
  open,
  openWith,
  press,
  solved,
  test,
  type,
} from "./support/dashboard.js";

test(
  "work outlives a reload and another example, and is undone",
  { tag: "@main" },
  async ({ page }) => {
    await open(page);
    const original = await editor(page).inputValue();
    const mine = original.replace("0.5 * stock'", "0.25 * stock'");
    await type(page, mine);
    await solved(page);
    const value = String(await page.locator("#start-value").textContent());
    await page.reload();
    await expect(editor(page)).toHaveValue(mine);

    await field(page, "Model").selectOption("forest");
    await expect(column(page, 1)).toHaveText(["young", "grown", "old"]);
    await press(page, "Undo");
    await expect(editor(page)).toHaveValue(mine);
    await expect(page.locator("#start-value")).toHaveText(value);
    await page.keyboard.press("Control+z");
    await expect(editor(page)).toHaveValue(original);
    await press(page, "Redo");
    await expect(editor(page)).toHaveValue(mine);
  },
);

test(
  "a link opens the same model and options for someone else",
  { tag: "@main" },
  async ({ page, browser }) => {
    await openWith(
      page,
      "state,action,next,probability,cost\nZürich,stay,Zürich,1,3\n",
      "trip.csv",
    );
    await solved(page);
    await enter(page, "Gamma", "0.5");
    const link = await copied(page, "Copy link");
    const colleague = await browser.newPage();
    await colleague.goto(link);
    await expect(column(colleague, 1)).toHaveText(["Zürich"]);
    await expect(column(colleague, 3)).toHaveText(["6"]);
    await colleague.close();

    await page.goto(link.slice(0, -20));
    await expect(page.locator("#toast")).toContainText("cut short");
    await expect(editor(page)).toHaveValue(/Zürich/);
  },
);
