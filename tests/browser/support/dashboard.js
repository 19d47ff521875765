// The fixtures, and the steps that many tests share.

import { test as base, expect } from "@playwright/test";
import { readFile } from "node:fs/promises";
import { startServer } from "./server.js";

/** @import { Page } from "@playwright/test" */

export { expect };
export const TOKEN = "a-token-for-the-tests";

/**
 * @param {Record<string, string>} settings
 * @returns {[import("@playwright/test").WorkerFixture<string, {}>, { scope: "worker" }]}
 */
function serverFixture(settings) {
  return [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the fixtures' names from it.
    async ({}, use) => {
      const { url, stop } = await startServer(settings);
      await use(url);
      await stop();
    },
    { scope: "worker" },
  ];
}

/** @type {ReturnType<typeof base.extend<{}, { server: string, guardedServer: string }>>} */
export const test = base.extend({
  server: serverFixture({}),
  guardedServer: serverFixture({ MDPD_TOKEN: TOKEN }),
  baseURL: ({ server }, use) => use(server),
  // Every test also fails on an uncaught exception, or on anything that the page's policy blocks.
  page: async ({ page }, use) => {
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** @param {Page} page */
export async function solved(page) {
  await expect(page.locator("#answer[aria-busy=false]:not([inert])")).toBeVisible();
}

/**
 * @param {Page} page
 * @param {string} [example]
 */
export async function open(page, example) {
  await page.goto(example ? `/?example=${example}` : "/");
  await solved(page);
}

/** @param {Page} page */
export function editor(page) {
  return page.getByLabel("Request text");
}

/**
 * @param {Page} page
 * @param {string | object} request
 */
export function type(page, request) {
  return editor(page).fill(typeof request === "string" ? request : JSON.stringify(request));
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string | Buffer} content
 */
export async function drop(page, name, content) {
  const base64 = Buffer.from(content).toString("base64");
  const dataTransfer = await page.evaluateHandle(
    ({ name, base64 }) => {
      const transfer = new DataTransfer();
      const text = atob(base64);
      const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
      transfer.items.add(new File([bytes], name));
      return transfer;
    },
    { name, base64 },
  );
  await page.dispatchEvent("body", "dragover", { dataTransfer });
  await page
    .getByText("Drop a JSON, CSV or npz file to solve it")
    .dispatchEvent("drop", { dataTransfer });
}

/**
 * The cells of a column that are in view.
 * @param {Page} page
 * @param {number} index From 1: the state, the action, then the value.
 */
export function column(page, index) {
  return page.locator(`#table-body tr > :nth-child(${index})`);
}

/**
 * What a chart has been given to draw.
 * @param {Page} page
 * @param {string} id
 * @returns {Promise<{ axis: string, series: { label: string, data: { x: number, y: number }[] }[] }>}
 */
export function plotted(page, id) {
  return page.evaluate((id) => {
    const chart = Reflect.get(window, "Chart").getChart(id);
    /** @type {{ label: string, data: { x: number, y: number }[] }[]} */
    const datasets = chart?.data.datasets ?? [];
    return {
      axis: chart?.scales.y.type,
      series: datasets.map(({ label, data }) => ({ label, data })),
    };
  }, id);
}

/**
 * @param {Page} page
 * @param {"CSV" | "JSON"} format
 */
export async function download(page, format) {
  const started = page.waitForEvent("download");
  await page.getByRole("button", { name: `Download ${format}` }).click();
  return readFile(await (await started).path(), "utf8");
}

/** @param {string} path From the top of the project. */
export function projectFile(path) {
  return readFile(new URL(`../../../${path}`, import.meta.url), "utf8");
}
