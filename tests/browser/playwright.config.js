import { defineConfig } from "@playwright/test";

export default defineConfig({
  outputDir: "../../build/browser/results",
  reporter: "list",
  forbidOnly: true,
  // The server and the browser already keep two cores busy.
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.CHROMIUM,
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
