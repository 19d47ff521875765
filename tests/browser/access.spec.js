// The token, and the client of docs/clients.md on another origin.

import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { TOKEN, expect, projectFile, solved, test } from "./support/dashboard.js";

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

async function documentedClient() {
  return /```ts\n(.*?)```/s.exec(await projectFile("docs/clients.md"))?.[1] ?? "";
}

test("it asks for the token, refuses a wrong one, and keeps the right one", async ({
  page,
  context,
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

  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy as curl" }).click();
  await expect(page.locator("#toast")).toContainText("Copied");
  const command = await page.evaluate(() => navigator.clipboard.readText());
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
  const site = createServer(({ url }, response) => {
    const isScript = url === "/client.js";
    response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
    response.end(isScript ? script : "<title>Another site</title>");
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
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
  try {
    const { port } = /** @type {import("node:net").AddressInfo} */ (site.address());
    await page.goto(`http://localhost:${port}`);
    const { lines, answer } = await run(TOKEN);
    expect(lines[0]).toContain("the start is worth 0.823529");
    expect(lines.at(-1)).toContain(`iteration ${answer.iterations}: bound`);
    expect(answer.values[0]).toBeCloseTo(14 / 17, 6);
    await expect(run("wrong")).rejects.toThrow("401");
  } finally {
    site.close();
    site.closeAllConnections();
  }
});
