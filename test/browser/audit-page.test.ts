import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { writeAuditReports } from "../../src/report/audit/write-reports.ts";
import { auditResult, auditWithText, largeAudit, PATCH } from "../support/audit-result.ts";
import { launchChromium } from "../support/chromium.ts";
import { temporaryFolder } from "../support/cli.ts";

const MARKUP = `"></pre><img src="picture.png"><script>document.title = "ran"</script>${"long".repeat(60)}`;

let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
});

afterAll(() => browser?.close());

async function open(result, options = {}) {
  const directory = temporaryFolder();
  await writeAuditReports(directory, result);
  const path = join(directory, "audit.html");
  const page = await browser.newPage(options);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  return { page, requests, bytes: statSync(path).size };
}

function brokenLinks(page) {
  return page.evaluate(() =>
    [...document.links].map(({ hash }) => hash).filter((hash) => !document.getElementById(hash.slice(1))),
  );
}

test("a finding has its patch, and leads to a chart that tells alike badnesses apart, with no script and no network", async () => {
  const { page, requests } = await open(auditResult(), { javaScriptEnabled: false });
  expect(parse(await page.locator(".patch").textContent(), { version: "1.1" })).toEqual(PATCH);
  await page.locator(".owner").getByRole("link", { name: "batch-1" }).click();
  const rowOf = (text) => page.locator(":target li", { hasText: text });
  expect(await rowOf("at risk").innerText()).toMatch(/jobs\/scheduler-0\/app/);
  expect(await rowOf("can run away").innerText()).toMatch(/jobs\/worker-0\/app/);
  const [first, second] = await Promise.all(
    ["scheduler-0", "shop-0"].map((name) => rowOf(name).locator("i").boundingBox()),
  );
  expect(first.x + first.width - (second.x + second.width)).toBeGreaterThan(100);
  expect(requests).toHaveLength(1);
});

test("markup in any name stays text, and its links work", async () => {
  const { page } = await open(auditWithText(MARKUP));
  await page.locator(".tile").first().click();
  expect(await page.locator(":target").innerText()).toContain(MARKUP);
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await brokenLinks(page)).toEqual([]);
});

test("with 500 nodes the page stays small, and a tile opens its node's chart", async () => {
  const { page, bytes } = await open(largeAudit(500));
  expect(bytes).toBeLessThan(5e6);
  expect(await page.locator(".tile").count()).toBe(500);
  expect(await brokenLinks(page)).toEqual([]);
  const chart = page.locator(".node", { hasText: "node-499" }).locator(".order");
  expect(await chart.isVisible()).toBe(false);
  await page.locator(".tile").last().click();
  expect(await chart.isVisible()).toBe(true);
});

test.each([
  ["long names", auditWithText(MARKUP)],
  ["many nodes", largeAudit(40)],
])("on a phone in dark mode, a page with %s is dark and fits the screen", async (_, result) => {
  const { page } = await open(result, { viewport: { width: 375, height: 740 }, colorScheme: "dark" });
  const seen = await page.evaluate(() => ({
    widths: [document.documentElement, ...document.querySelectorAll(".owner")].map(({ scrollWidth }) => scrollWidth),
    background: getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number),
  }));
  expect(Math.max(...seen.widths)).toBeLessThanOrEqual(375);
  expect(Math.max(...seen.background)).toBeLessThan(64);
});
