import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadWorkload, sweep } from "../../src/index.ts";
import { renderSweepPage } from "../../src/report/sweep/page.ts";
import { launchChromium } from "../support/chromium.ts";

const MARKUP = `"><img src="picture.png"><script>document.title = "ran"</script>`;
const workload = await loadWorkload("orchestrator-executor");
const LINE = await sweep(workload, { vary: ["job/executor.processes=1..32"], formulas: ["legacy"] });
const MAP = await sweep(workload, { vary: ["job/executor.processes=1..32", "job/orchestrator.usage=50Mi..600Mi"] });

let browser: Browser;
let directory: string;

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "oomlab-page-"));
  browser = await launchChromium();
});

afterAll(async () => {
  await browser?.close();
  if (directory) await rm(directory, { recursive: true });
});

async function open(result, options = {}) {
  const path = join(directory, "sweep.html");
  await writeFile(path, renderSweepPage(result, workload));
  const page = await browser.newPage(options);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  return { page, requests };
}

test("a line is drawn to scale with no script and no network, and nothing on it is an observation", async () => {
  const { page, requests } = await open(LINE, { javaScriptEnabled: false });
  const [held, violated] = await Promise.all(
    ["held", "violated"].map((verdict) => page.locator(`.frame [fill="url(#${verdict})"]`).boundingBox()),
  );
  expect(held.width / violated.width).toBeCloseTo(7 / 25, 2);
  expect(held.x).toBeLessThan(violated.x);
  expect(await page.locator(".notice").innerText()).toContain("Nothing was run");
  expect([await page.locator(".observed, #observed").count(), requests.length]).toEqual([0, 1]);
});

test("what a kernel showed is marked on the line, and a disagreement comes first", async () => {
  const side = (value) => ({ value, workload: "side", verdict: "held", victims: ["job/executor"] });
  const flip = { ...LINE.flips[0], confirmed: false, reason: "it held", observed: { below: side(7), above: side(8) } };
  const { page } = await open({ ...LINE, flips: [flip] });
  expect(await page.locator(".frame .observed.held").count()).toBe(2);
  await page.locator(".alarm").first().getByRole("link").click();
  expect(await page.locator(":target").innerText()).toMatch(/REFUTED for legacy.*Observed at 8: held/s);
});

test("a line that starts at 0 is drawn from edge to edge, with round ticks and the workload's containers", async () => {
  const { page } = await open(
    await sweep(workload, { vary: ["job/orchestrator.request=0..450Mi"], formulas: ["legacy"] }),
  );
  expect(await page.content()).not.toContain("NaN");
  const widths = await page
    .locator(".frame .area")
    .evaluateAll((areas) => areas.map((one) => Number.parseFloat(one.getAttribute("width"))));
  expect(widths.reduce((a, b) => a + b)).toBeGreaterThan(99);
  expect(await page.locator(".frame text").allTextContents()).toEqual(["0", "4Mi", "16Mi", "64Mi", "256Mi"]);
  expect(await page.locator("#workload td:first-child").allInnerTexts()).toEqual(["job/orchestrator", "job/executor"]);
});

test("a map is listed as ranges, in fewer rows than it has flips", async () => {
  const { page } = await open(MAP);
  const rows = page.locator(".card").first().locator("tbody tr");
  expect(await rows.count()).toBeLessThan(MAP.flips.filter(({ formula }) => formula === "legacy").length);
  expect(await rows.last().textContent()).toMatch(/600Mi1 to 32$/);
});

test("markup in a workload's name stays text", async () => {
  const { page } = await open({ ...LINE, workload: MARKUP });
  expect(await page.locator("h1").innerText()).toContain(MARKUP);
  expect(await page.locator("img, script").count()).toBe(0);
});

test("on a phone, a map and its labels fit the screen, with the larger values at the top", async () => {
  const { page } = await open(MAP, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  const frame = page.locator(".frame").first();
  const labels = await Promise.all((await frame.locator("text").all()).map((label) => label.boundingBox()));
  expect(labels.filter(({ x, width }) => x < 0 || x + width > 360)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  const topOf = async (verdict) => (await frame.locator(`[fill="url(#${verdict})"]`).last().boundingBox()).y;
  expect(await topOf("impossible")).toBeLessThan(await topOf("held"));
});
