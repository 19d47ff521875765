// The fixtures, and the steps that many tests share.

import { test as base, expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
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
  await expect(page.locator("#solver-page")).toHaveAttribute("data-state", "solved");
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
 * Pastes over the whole text. Under WebDriver BiDi, `fill` would press a key for each character.
 * @param {Page} page
 * @param {string | object} request
 */
export async function type(page, request) {
  const text = typeof request === "string" ? request : JSON.stringify(request);
  await editor(page).selectText();
  await page.evaluate((text) => document.execCommand("insertText", false, text), text);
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
  await page.getByText("Drop a model's files to solve it").dispatchEvent("drop", { dataTransfer });
}

/**
 * @param {Page} page
 * @param {Record<string, string | Buffer>} files By name.
 */
export function openFiles(page, files) {
  const all = Object.entries(files).map(([name, content]) => ({
    name,
    mimeType: "",
    buffer: Buffer.from(content),
  }));
  return page.locator("#file").setInputFiles(all);
}

/**
 * Opens the page on a model.
 * @param {Page} page
 * @param {string | object} request
 * @param {string} name
 */
export async function openWith(page, request, name = "model") {
  await open(page, "forest");
  await drop(page, name, typeof request === "string" ? request : JSON.stringify(request));
  await expect(page.locator("#example :checked")).toHaveText(name);
}

/**
 * Types into a field, and commits it.
 * @param {Page} page
 * @param {string} label
 * @param {string} text
 */
export async function enter(page, label, text) {
  await field(page, label).fill(text);
  await page.keyboard.press("Enter");
}

/**
 * A field or a list, by its label.
 * @param {Page} page
 * @param {string} name
 */
export function field(page, name) {
  const [text, number, list] = /** @type {const} */ (["textbox", "spinbutton", "combobox"]).map(
    (role) => page.getByRole(role, { name, exact: true }),
  );
  return text.or(number).or(list);
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function slider(page, name) {
  return page.getByRole("slider", { name, exact: true });
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/**
 * Goes to one of the questions.
 * @param {Page} page
 * @param {string} name
 */
export async function pose(page, name) {
  await solved(page);
  await page.getByRole("radio", { name, exact: true }).check();
}

/**
 * What a button puts on the clipboard, which not every browser lets a test read.
 * @param {Page} page
 * @param {string} button
 */
export async function copied(page, button) {
  await page.evaluate(() => {
    document.body.dataset.copied = "";
    navigator.clipboard.writeText = async (text) => void (document.body.dataset.copied = text);
  });
  await press(page, button);
  await expect(page.locator("body")).not.toHaveAttribute("data-copied", "");
  return String(await page.locator("body").getAttribute("data-copied"));
}

/**
 * @param {Page} page
 * @param {string} [cwd] Where the files that the command names are.
 */
export async function runCopiedCurl(page, cwd) {
  const input = await copied(page, "Copy as curl");
  const env = { PATH: process.env.PATH };
  return JSON.parse(execFileSync("sh", { input, cwd, env, encoding: "utf8", stdio: "pipe" }));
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
 * An expectation on the heights of a chart's points.
 * @param {Page} page
 * @param {string} id
 */
export function heights(page, id, series = 0) {
  return expect.poll(async () => (await plotted(page, id)).series[series]?.data.map(({ y }) => y));
}

/**
 * What a heat map says of the place pointed at.
 * @param {Page} page
 * @param {string} id
 * @param {number} x As its axis counts places, from 0.
 * @param {number} y
 */
export async function pointAt(page, id, x, y) {
  const position = await page.evaluate(
    ({ id, x, y }) => {
      const { scales } = Reflect.get(window, "Chart").getChart(id);
      return { x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) };
    },
    { id, x, y },
  );
  await page.mouse.move(0, 0);
  await page.locator(`#${id}`).hover({ position });
  return page.locator(`#${id}-note`).textContent();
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
