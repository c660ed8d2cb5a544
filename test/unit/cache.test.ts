import { readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ensureBuilt } from "../../src/host/cache.ts";
import { cacheDirectory } from "../../src/host/paths.ts";
import { silentProgress } from "../../src/util/progress.ts";
import { temporaryFolder } from "../support/cli.ts";

const context = { progress: silentProgress, signal: new AbortController().signal };

function countedPart(afterWriting = pause) {
  const build = vi.fn(async ({ output }) => {
    writeFileSync(join(output, "program"), "whole");
    await afterWriting();
  });
  return { name: "part", activity: "", settings: 1, sources: [], build };
}

beforeEach(() => void vi.stubEnv("XDG_CACHE_HOME", temporaryFolder()));
afterEach(() => vi.unstubAllEnvs());

test("two builds at once end with one part, which is then reused", async () => {
  const part = countedPart();
  const [first, second] = await Promise.all([ensureBuilt(part, context), ensureBuilt(part, context)]);
  await ensureBuilt(part, context);
  expect([second, part.build.mock.calls.length, readdirSync(cacheDirectory()).length]).toEqual([first, 2, 1]);
});

test("a build that fails leaves nothing", async () => {
  await expect(
    ensureBuilt(
      countedPart(() => Promise.reject(new Error("stopped"))),
      context,
    ),
  ).rejects.toThrow("stopped");
  expect(readdirSync(cacheDirectory())).toEqual([]);
});

test.each([
  ["cut short", (path) => truncateSync(path, 2)],
  ["deleted", (path) => rmSync(path)],
])("a part with a file %s is built again", async (_, damage) => {
  const part = countedPart();
  damage(join(await ensureBuilt(part, context), "program"));
  expect(readFileSync(join(await ensureBuilt(part, context), "program"), "utf8")).toBe("whole");
});
