// Drives mcp-verify's dashboard. The arguments are its URL, and the markup that is in a target and in a finding.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const [url, markup] = process.argv.slice(2);
const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath, args: ["--disable-quic"] });
try {
  const page = await browser.newPage();
  const troubles = [];
  page.on("request", (request) => request.url().startsWith(url) || troubles.push(request.url()));
  page.on("dialog", (dialog) => troubles.push(dialog.message()));
  page.on("console", (message) => message.text().includes("Content Security") && troubles.push(message.text()));
  const column = (number) => page.locator(`td:nth-child(${number})`).allTextContents();

  await page.goto(url);
  assert.deepEqual(await column(1), [markup, "stdio://other"]);
  assert.deepEqual(await column(4), ["↓ -5.5", "first run"]);
  await page.getByRole("link", { name: "Score" }).click();
  assert.deepEqual(await column(2), ["70", "89.5"]);
  await page.getByRole("link", { name: "Score" }).click();
  assert.deepEqual(await column(2), ["89.5", "70"]);

  await page.locator("td a").first().click();
  assert.deepEqual(await page.locator("h1, li").allTextContents(), [markup, markup]);
  assert.equal(await page.locator("img, script").count(), 0);
  // The first drop is exactly 5, which is not marked.
  assert.deepEqual(await page.locator("circle.regression").allTextContents(), ["89.5 at 2026-12-03T10:00:00.000Z"]);
  assert.deepEqual(await page.locator("rect.high").allTextContents(), ["1 high", "3 high"]);
  assert.equal(await page.locator("polyline.tools").isVisible(), false);
  await page.getByLabel("Tools").check();
  assert.equal(await page.locator("polyline.tools").isVisible(), true);
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}
