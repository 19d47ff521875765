import { defineConfig } from "@playwright/test";

const CHROMIUM = {
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
};

export default defineConfig({
  outputDir: "../../build/browser/results",
  reporter: "list",
  forbidOnly: true,
  // Each has its own server. While one waits for a debounce or a reply, the other has the cores.
  workers: 2,
  timeout: 180_000,
  expect: { timeout: Number(process.env.PATIENCE ?? 60) * 1000 },
  use: {
    actionTimeout: Number(process.env.PATIENCE ?? 60) * 1000,
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
  },
  projects: [
    {
      name: "chromium",
      use: { launchOptions: CHROMIUM },
    },
    {
      name: "firefox",
      grep: /@main/,
      // This channel drives a stock Firefox by WebDriver BiDi, where the default needs a patched one.
      use: {
        browserName: "firefox",
        channel: "moz-firefox",
        launchOptions: { executablePath: process.env.FIREFOX },
      },
    },
  ],
});
