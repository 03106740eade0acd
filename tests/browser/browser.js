// A real Chromium on a real `tagout serve`.

import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

export function launch() {
  const executablePath = process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  // The browser has no business anywhere but the server under test.
  const args = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

/** Opens the link that the server printed. `faults` collects whatever the page should never do. */
export async function openDashboard(browser, server, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  // It only ends a hung test.
  context.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 120_000));
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(`${server.url}/`) || faults.push(request.url()));
  await page.goto(server.dashboard_url);
  await page.getByText("Live", { exact: true }).waitFor();
  return { page, faults };
}
