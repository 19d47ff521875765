// The real program, on a free port and with a data folder of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** @param {Record<string, string>} settings Environment variables, such as MDPD_TOKEN. */
export async function startServer(settings = {}) {
  const folder = await mkdtemp(join(tmpdir(), "mdpd-browser-"));
  const flags = ["serve", "--listen", "127.0.0.1:0", "--data-dir", folder];
  const child = spawn(String(process.env.MDPD_BINARY), flags, {
    env: settings,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    let last = "";
    createInterface(child.stderr).on("line", (line) => {
      const found = /listening on (http:[\d./:]+\d)/.exec((last = line));
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(`mdpd stopped: ${last}`)), reject);
  });
  async function stop() {
    child.kill("SIGKILL");
    await exited;
    await rm(folder, { recursive: true, force: true });
  }
  return { url, stop };
}
