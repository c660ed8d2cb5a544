import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { renderHtml } from "../../src/report/html/page.ts";
import { launchChromium } from "../support/chromium.ts";
import { EVICTED, LIVE_INPUT, OUTRUN, withTrial } from "../support/live-run.ts";

const MARKUP = `"></title><img src="picture.png"><script>document.title = "ran"</script>`;

let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
});

afterAll(() => browser?.close());

async function open(cell, options = {}) {
  const page = await browser.newPage(options);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.setContent(renderHtml({ ...LIVE_INPUT, results: [cell] }));
  return { page, requests };
}

test("a live cell lists and marks each event, and gives each kill its report, with no script and no network", async () => {
  const { page, requests } = await open(OUTRUN, { javaScriptEnabled: false });
  const [{ timeline, kills }] = OUTRUN.trials;
  const times = await page.locator(".events td:first-child").allInnerTexts();
  expect(times.map(Number)).toEqual(timeline.map(({ seconds }) => seconds));
  expect(await page.locator(".room .event").count()).toBe(timeline.length);
  expect(await page.locator("details.kill .badness").count()).toBe(3);
  expect(await page.locator("details.kill .quoted").allTextContents()).toEqual(kills.map((kill) => kill.killedLine));
  expect(await page.locator(".prediction").innerText()).toContain("7.692Mi");
  expect(await page.locator(".prediction :is(.room, .events, .badness)").count()).toBe(0);
  expect(requests).toEqual([]);
});

test("beside 237Gi of room, a slow leak visibly crosses a threshold of 100Mi, at the threshold's mark", async () => {
  const { page } = await open(EVICTED);
  const seen = await page.evaluate(() => {
    const path = document.querySelector(".room path.left");
    const points = Array.from({ length: 2000 }, (_, index) =>
      path.getPointAtLength((index / 2000) * path.getTotalLength()).matrixTransform(path.getScreenCTM()),
    );
    const middleOf = (selector) => {
      const { x, y, width, height } = document.querySelector(selector).getBoundingClientRect();
      return { x: x + width / 2, y: y + height / 2 };
    };
    const threshold = middleOf(".room > svg > .hard").y;
    return {
      startsAbove: threshold - points[0].y,
      crossing: points.find(({ y }) => y > threshold).x,
      mark: middleOf(".event.threshold circle").x,
    };
  });
  expect(seen.startsAbove).toBeGreaterThan(20);
  expect(Math.abs(seen.crossing - seen.mark)).toBeLessThan(15);
});

test("on a phone in dark mode, the chart and its labels fit the screen", async () => {
  const { page } = await open(OUTRUN, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  const edges = await page.evaluate(() => [
    document.documentElement.scrollWidth,
    ...[...document.querySelectorAll(".room text, .room circle, .events")].flatMap((element) => {
      const { left, right } = element.getBoundingClientRect();
      return [left, right];
    }),
  ]);
  expect(edges.filter((edge) => edge < 0 || edge > 360)).toEqual([]);
});

test("markup in a pod's name stays text", async () => {
  const timeline = EVICTED.trials[0].timeline.map((one) => ({ ...one, pod: MARKUP }));
  const { page } = await open(withTrial(EVICTED, { timeline, evictions: [{ pod: MARKUP, message: MARKUP }] }));
  expect(await page.locator(".events").innerText()).toContain(MARKUP);
  expect(await page.locator("img, script").count()).toBe(0);
});
