import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findProgram } from "../../src/host/programs.ts";
import { loadWorkload, sweep } from "../../src/index.ts";
import { renderSweepPage } from "../../src/report/sweep/page.ts";

const MARKUP = `"><img src="picture.png"><script>document.title = "ran"</script>`;
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const workload = await loadWorkload("orchestrator-executor");
const LINE = await sweep(workload, { vary: ["job/executor.processes=1..32"], formulas: ["legacy"] });
const MAP = await sweep(workload, { vary: ["job/executor.processes=1..32", "job/orchestrator.usage=50Mi..600Mi"] });

let browser: Browser;
let directory: string;

beforeAll(async () => {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"].map(findProgram).find(Boolean);
  if (!executablePath) throw new Error("these tests need chromium on PATH");
  directory = await mkdtemp(join(tmpdir(), "oomlab-page-"));
  browser = await chromium.launch({ executablePath, args: QUIET });
});

afterAll(async () => {
  await browser?.close();
  if (directory) await rm(directory, { recursive: true });
});

async function open(result, options = {}) {
  const path = join(directory, "sweep.html");
  await writeFile(path, renderSweepPage(result));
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
