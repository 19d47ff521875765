// Times the dashboard in Chromium for tests/bench/dashboard.py: a line of JSON for each row.

import { chromium } from "@playwright/test";
import config from "./playwright.config.js";
import { startServer } from "./support/server.js";

/** @import { Page } from "@playwright/test" */

const LARGE_MODELS = {
  "a million states, three variables": `option gamma = 0.9
state x in 0..99
state y in 0..99
state z in 0..99
action a in 0..2
up ~ bernoulli(0.5)
x' = clip(x + up - (a == 0), 0, 99)
y' = clip(y + (a == 1) - up, 0, 99)
z' = clip(z + (a == 2) - 1 + up, 0, 99)
reward = -abs(x - y) - abs(z - 50) * a`,
  "a million states, two variables": `option gamma = 0.9
state x in 0..999
state y in 0..999
action a in 0..1
up ~ bernoulli(0.5)
x' = clip(x + up - a, 0, 999)
y' = clip(y + a - up, 0, 999)
reward = -abs(x - y) - a * sin(x / 50)`,
};

/**
 * @param {string} name
 * @param {number[]} milliseconds
 */
function report(name, milliseconds) {
  console.log(JSON.stringify({ name, milliseconds }));
}

/**
 * From each move of a slider to the end of the frame that shows the page's next change.
 * @param {Page} page
 * @param {string} name
 * @param {number[]} values
 * @param {string} changing The element whose change is the new answer.
 */
function timeSlider(page, name, values, changing) {
  return page.getByRole("slider", { name, exact: true }).evaluate(
    async (slider, { values, changing }) => {
      const times = [];
      for (const value of values) {
        await new Promise((resolve) => setTimeout(resolve, 100));
        const start = performance.now();
        await new Promise((resolve) => {
          const watcher = new MutationObserver(() => {
            watcher.disconnect();
            requestAnimationFrame(() => setTimeout(resolve));
          });
          watcher.observe(document.querySelector(changing) ?? document, { childList: true });
          Object.assign(slider, { value }).dispatchEvent(new Event("input"));
        });
        times.push(performance.now() - start);
      }
      return times;
    },
    { values, changing },
  );
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string} text
 */
async function timeLargeModel(page, name, text) {
  // The gaps between the ticks of a quick timer.
  const stalls = await page.evaluateHandle(() => {
    const lengths = [0];
    let last = performance.now();
    setInterval(() => lengths.push(-last + (last = performance.now())), 10);
    return lengths;
  });
  const start = performance.now();
  await page.locator("#file").setInputFiles({ name, mimeType: "", buffer: Buffer.from(text) });
  await page.locator("#example :checked", { hasText: name }).waitFor({ state: "attached" });
  await page.locator("[data-state=solved]").waitFor();
  report(`${name}: from opening to the answer`, [performance.now() - start]);
  if (text.includes("state z")) {
    report(
      `${name}: another slice`,
      await timeSlider(page, "z", [10, 30, 50, 70, 90], "#table-body"),
    );
  }
  for (const act of [
    () => page.getByRole("button", { name: "Value", exact: true }).click(),
    () => page.getByLabel("Filter states").fill("x > 50"),
    () => page.locator("#table-window").press("End"),
    () => page.locator("#policy").hover(),
  ]) {
    await act();
    await page.locator("#table[aria-busy=false]").waitFor();
  }
  report(`${name}: the longest stall, with sorting, filtering and scrolling`, [
    Math.max(...(await stalls.jsonValue())),
  ]);
}

const server = await startServer();
const browser = await chromium.launch(config.projects?.[0].use?.launchOptions);
try {
  const page = await browser.newPage({ viewport: config.use?.viewport });
  page.setDefaultTimeout(120_000);
  await page.goto(`${server.url}/?example=inventory-formulas`);
  await page.locator("[data-state=solved]").waitFor();
  const steps = Array.from({ length: 16 }, (_, i) => i);
  for (const [name, values] of Object.entries({
    mean: steps.map((i) => 1 + (i % 8)),
    capacity: steps.map((i) => 10 + 2 * i),
  })) {
    report(
      `inventory: a redraw as \`${name}\` moves`,
      await timeSlider(page, `${name} slider`, values, "#facts"),
    );
  }
  for (const [name, text] of Object.entries(LARGE_MODELS)) await timeLargeModel(page, name, text);
} finally {
  await browser.close();
  await server.stop();
}
