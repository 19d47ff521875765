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
  let running = await launch("127.0.0.1:0", folder, settings);
  const { url } = running;
  return {
    url,
    crash: () => running.kill(),
    async restart() {
      running = await launch(new URL(url).host, folder, settings);
    },
    async stop() {
      await running.kill();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

/**
 * @param {string} address
 * @param {string} folder
 * @param {Record<string, string>} settings
 */
async function launch(address, folder, settings) {
  const flags = ["serve", "--listen", address, "--data-dir", folder];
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
  async function kill() {
    child.kill("SIGKILL");
    await exited;
  }
  return { url, kill };
}
