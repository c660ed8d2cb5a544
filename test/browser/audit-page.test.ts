import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { writeAuditReports } from "../../src/report/audit/write-reports.ts";
import { auditedNode, auditResult, auditWithText, finding, largeAudit, PATCH } from "../support/audit-result.ts";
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
    [...document.links].map(({ hash }) => hash).filter((hash) => hash && !document.getElementById(hash.slice(1))),
  );
}

test("a finding has its patch, and leads to a chart that tells alike badnesses apart, with no script and no network", async () => {
  const { page, requests } = await open(auditResult(), { javaScriptEnabled: false });
  expect(parse(await page.locator(".patch").textContent(), { version: "1.1" })).toEqual(PATCH);
  await page.locator(".box").getByRole("link", { name: "batch-1" }).click();
  const rowOf = (text) => page.locator(":target li", { hasText: text });
  expect(await rowOf("at risk").innerText()).toMatch(/jobs\/scheduler-0\/app/);
  expect(await rowOf("can run away").innerText()).toMatch(/jobs\/worker-0\/app/);
  const [first, second] = await Promise.all(
    ["scheduler-0", "shop-0"].map((name) => rowOf(name).locator("i").boundingBox()),
  );
  expect(first.x + first.width - (second.x + second.width)).toBeGreaterThan(100);
  expect(await page.locator(".apply").innerText()).toBe("kubectl patch -f patch.yaml --patch-file patch.yaml");
  expect(await page.locator(":target tbody tr:visible").count()).toBe(4);
  expect(await page.locator("input:visible, button").count()).toBe(0);
  expect(requests).toHaveLength(1);
});

test("markup in any name stays text, and its links work", async () => {
  const { page } = await open(auditWithText(MARKUP));
  await page.locator("#nodes a").first().click();
  expect(await page.locator(":target").innerText()).toContain(MARKUP);
  expect([await page.locator("img, main script").count(), await page.title()]).toEqual([
    0,
    expect.not.stringMatching(/^ran/),
  ]);
  expect(await brokenLinks(page)).toEqual([]);
});

/** The texts of one column, counted from 1, in the rows that can be seen. */
function column(page, selector, number = 1) {
  return page.locator(`${selector} tbody tr:visible td:nth-child(${number})`).allInnerTexts();
}

test("with 500 nodes the page stays small, names every node and container, and finds the last of each", async () => {
  const result = largeAudit(500);
  const last = result.nodes.at(-1);
  Object.assign(last.containers[70], { id: "rare/needle-7/app", ownerContainer: "rare/needle/app" });
  last.predictions[0].killOrder[70] = "rare/needle-7/app";
  const { page, bytes } = await open(result);
  expect(bytes).toBeLessThan(5e6);
  const rows = await page.evaluate(() =>
    ["#nodes", "#all-findings", ".node"].map((within) => document.querySelectorAll(`${within} tbody tr`).length),
  );
  expect(rows).toEqual([500, 1000, 50_000]);
  expect(await brokenLinks(page)).toEqual([]);
  await page.locator("input").fill("needle");
  await page.locator(".searching").waitFor();
  expect(await page.locator(".node[open] summary b").allInnerTexts()).toEqual(["node-499"]);
  expect(await column(page, ".node[open]", 5)).toEqual(["71"]);
});

test("a search shows a container's place under each formula, and clearing it restores the page", async () => {
  const formulas = ["legacy", "proposed"];
  const nodes = ["web-1", "db-1"].map((name) => auditedNode(name, { passed: 1 }, { formulas }));
  nodes[0].predictions[1].killOrder.reverse();
  const { page, requests } = await open(auditResult({ formulas, nodes, findings: [], unjudged: [] }));
  const before = await page.locator("main").innerText();
  await page.locator("input").fill("Jobs/worker/app");
  expect(await column(page, "#workloads")).toEqual(["jobs/worker/app"]);
  expect(await Promise.all([1, 5, 7].map((number) => column(page, ".node", number)))).toEqual([
    ["jobs/worker-0/app", "jobs/worker-0/app"],
    ["4", "4"],
    ["1", "4"],
  ]);
  await page.locator("input").fill("db-1");
  expect([await column(page, "#nodes"), (await column(page, ".node")).length]).toEqual([["db-1"], 4]);
  await page.locator("input").fill("absent");
  expect(await page.locator("tbody tr:visible").count()).toBe(0);
  await page.locator("input").fill("");
  expect([await page.locator("main").innerText(), requests.length]).toEqual([before, 1]);
});

test("a column sorts sizes by their bytes and results from the worst, with unknown values last", async () => {
  const result = auditResult();
  for (const [index, bytes] of [2 ** 40, 2 ** 29, null, 2 ** 33].entries()) result.nodes[index].capacityBytes = bytes;
  const { page } = await open(result);
  const sortedBy = async (name, number) => {
    await page.locator("#nodes").getByRole("button", { name }).click();
    return column(page, "#nodes", number);
  };
  expect(await sortedBy("memory", 2)).toEqual(["512Mi", "8Gi", "1Ti", "?"]);
  expect(await sortedBy("memory", 2)).toEqual(["1Ti", "8Gi", "512Mi", "?"]);
  expect(await sortedBy("protected containers", 1)).toEqual(["batch-1", "db-1", "web-1", "spare-1"]);
});

test("each finding has an anchor and both oom_score_adj values, and a link to its fix ends a search", async () => {
  const replica = finding("scheduler", { container: "jobs/scheduler-1/app", oomScoreAdj: 990 });
  const { page } = await open(auditResult({ findings: [finding("scheduler"), replica] }));
  await page.locator("input").fill("scheduler-1");
  await page.locator("#all-findings").getByRole("link", { name: "#" }).click();
  expect(await page.locator(":target").innerText()).toMatch(/scheduler-1\/app\s+990\s.*\s998\s/);
  await page.locator(":target").getByRole("link", { name: "fix" }).click();
  expect([await page.locator(":target .patch").isVisible(), await page.locator("input").inputValue()]).toEqual([
    true,
    "",
  ]);
});

test("a confirmed finding links to its kernel logs", async () => {
  const kernelLogs = ["before", "after"].map((stage) => ({ stage, file: `trials/${stage} #1/kernel.log` }));
  const { page, requests } = await open(auditResult({ findings: [finding("a", { confirmed: true, kernelLogs })] }));
  const targets = await page.locator("#observed a").evaluateAll((links) => links.map(({ href }) => href));
  expect(targets).toEqual(
    ["before", "after"].map((stage) => new URL(`trials/${stage}%20%231/kernel.log`, requests[0]).href),
  );
});

test.each([
  ["long names", auditWithText(MARKUP)],
  ["many nodes", largeAudit(40)],
])("on a phone in dark mode, a page with %s is dark and fits the screen", async (_, result) => {
  const { page } = await open(result, { viewport: { width: 375, height: 740 }, colorScheme: "dark" });
  const seen = await page.evaluate(() => ({
    widths: [document.documentElement, ...document.querySelectorAll(".box")].map(({ scrollWidth }) => scrollWidth),
    background: getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number),
  }));
  expect(Math.max(...seen.widths)).toBeLessThanOrEqual(375);
  expect(Math.max(...seen.background)).toBeLessThan(64);
});
