// The token, and the client of docs/clients.md on another origin.

import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { TOKEN, copied, expect, projectFile, solved, test } from "./support/dashboard.js";

/** Where make generates mdpd-api.d.ts. */
const FOLDER = fileURLToPath(new URL("../../build/browser/", import.meta.url));

/**
 * @param {string} name
 * @param {string} code
 */
async function compile(name, code) {
  await writeFile(`${FOLDER}${name}.ts`, code);
  const program = ts.createProgram([`${FOLDER}${name}.ts`], {
    strict: true,
    skipDefaultLibCheck: true,
    types: [],
    target: ts.ScriptTarget.ES2022,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
  });
  const faults = ts.getPreEmitDiagnostics(program);
  program.emit();
  return {
    faults: faults.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n")),
    script: await readFile(`${FOLDER}${name}.js`, "utf8"),
  };
}

async function documentedClient(heading = "A token, and a job") {
  const section = (await projectFile("docs/clients.md")).split(`## ${heading}\n`)[1];
  return /```ts\n(.*?)```/s.exec(section)?.[1] ?? "";
}

/**
 * Opens a page on another origin, whose /client.js is `script`, and runs `visit` there.
 * @param {import("@playwright/test").Page} page
 * @param {string} script
 * @param {() => Promise<void>} visit
 */
async function onAnotherSite(page, script, visit) {
  const site = createServer(({ url }, response) => {
    const isScript = url === "/client.js";
    response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
    response.end(isScript ? script : '<input type="range" min="-1" max="9"><output></output>');
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  try {
    const { port } = /** @type {import("node:net").AddressInfo} */ (site.address());
    await page.goto(`http://localhost:${port}`);
    await visit();
  } finally {
    site.close();
    site.closeAllConnections();
  }
}

test("it asks for the token, refuses a wrong one, and keeps the right one", async ({
  page,
  guardedServer,
}) => {
  await page.goto(guardedServer);
  const field = page.getByLabel("Token", { exact: true });
  await page.getByRole("button", { name: "Not now" }).click();
  await expect(page.getByRole("alert")).toContainText("token");
  await page.getByRole("button", { name: "Solve" }).click();
  await field.fill("wrong");
  await field.press("Enter");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("refused");
  await field.fill(TOKEN);
  await field.press("Enter");
  await solved(page);
  await page.reload();
  await solved(page);

  const command = await copied(page, "Copy as curl");
  expect(command).toContain("Bearer $MDPD_TOKEN");
  expect(command).not.toContain(TOKEN);
});

test("the generated types catch a misspelt option and a misread answer", async () => {
  const code = (await documentedClient()).replace("gamma:", "gama:").replace(".values", ".value");
  const { faults } = await compile("faulty-client", code);
  expect(faults).toEqual([expect.stringContaining("'gama'"), expect.stringContaining("'value'")]);
});

test("the documented client compiles, and works from another origin", async ({
  page,
  guardedServer,
}) => {
  const { faults, script } = await compile("client", await documentedClient());
  expect(faults).toEqual([]);
  /** @param {string} token */
  const run = (token) =>
    page.evaluate(
      async ({ module, server, token }) => {
        /** @type {string[]} */
        const lines = [];
        const answer = await (await import(module)).example(server, token, lines.push.bind(lines));
        return { lines, answer };
      },
      { module: "/client.js", server: guardedServer, token },
    );
  await onAnotherSite(page, script, async () => {
    const { lines, answer } = await run(TOKEN);
    expect(lines[0]).toContain("the start is worth 0.823529");
    expect(lines.at(-1)).toContain(`iteration ${answer.iterations}: bound`);
    expect(answer.values[0]).toBeCloseTo(14 / 17, 6);
    await expect(run("wrong")).rejects.toThrow("401");
  });
});

test("the documented slider solves formulas again as it moves", async ({ page, server }) => {
  const { faults, script } = await compile(
    "slider",
    await documentedClient("A page with a slider"),
  );
  expect(faults).toEqual([]);
  await onAnotherSite(page, script, async () => {
    await page.evaluate(
      async ({ module, server }) =>
        (await import(module)).connect(server, ...document.querySelectorAll("input, output")),
      { module: "/client.js", server },
    );
    // The newsvendor's rule: the least stock that covers demand with a chance of 6 / 6.6.
    for (const [mean, words] of [
      ["4", "order 7"],
      ["-1", "poisson"],
      ["9", "order 13"],
    ]) {
      await page.getByRole("slider").fill(mean);
      await expect(page.getByRole("status")).toContainText(words);
    }
  });
});
