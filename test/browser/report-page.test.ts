import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { renderHtml } from "../../src/report/html/page.ts";
import { launchChromium } from "../support/chromium.ts";
import { HELD, reportInput, VIOLATED } from "../support/report-input.ts";

const MARKUP = `"><img src="picture.png"><script>document.title = "ran"</script>`;

let browser: Browser;
let directory: string;
let url: string;

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "oomlab-page-"));
  const path = join(directory, "report.html");
  await writeFile(path, renderHtml(reportInput([VIOLATED, HELD, { ...HELD, workload: MARKUP }])));
  url = pathToFileURL(path).href;
  browser = await launchChromium();
});

afterAll(async () => {
  await browser?.close();
  if (directory) await rm(directory, { recursive: true });
});

async function open(options = {}) {
  const page = await browser.newPage(options);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, requests };
}

test("a cell leads to its chart and the kernel's report, with no script and no network", async () => {
  const { page, requests } = await open({ javaScriptEnabled: false });
  await page.locator(".grid").getByRole("link", { name: "violated" }).click();
  const evidence = page.locator(":target");
  expect(await evidence.locator("h3").innerText()).toBe("orchestrator-executor under legacy (1Ti on vm)");
  expect(await evidence.locator(".badness li", { hasText: "victim" }).innerText()).toContain("job/orchestrator");

  const [victim, runnerUp] = await Promise.all(
    (await evidence.locator(".close-up .usage").all()).map((bar) => bar.boundingBox()),
  );
  expect(victim.width - runnerUp.width).toBeGreaterThan(100);

  await evidence.getByText("Raw kernel log").click();
  expect(await evidence.locator("pre").innerText()).toContain(VIOLATED.trials[0].kills[0].killedLine);
  expect(requests).toEqual([url]);
});

test("markup in a workload's name stays text", async () => {
  const { page } = await open();
  await page.locator(".grid tr", { hasText: MARKUP }).getByRole("link").click();
  expect(await page.locator(":target h3").innerText()).toContain(MARKUP);
  expect(await page.locator("img, script").count()).toBe(0);
});

test("on a phone in dark mode, the page is dark and the grid fits the screen", async () => {
  const { page } = await open({ viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  const seen = await page.evaluate(() => ({
    widths: [document.documentElement, document.querySelector(".grid")].map(({ scrollWidth }) => scrollWidth),
    background: getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number),
  }));
  expect(Math.max(...seen.widths)).toBeLessThanOrEqual(360);
  expect(Math.max(...seen.background)).toBeLessThan(64);
});
