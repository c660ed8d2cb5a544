import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { report } from "../../src/index.ts";
import { readBaseline } from "../../src/record/baseline-file.ts";
import { temporaryFile, temporaryFolder } from "../support/cli.ts";

function copyOf(fixture) {
  const directory = temporaryFolder();
  cpSync(packagePath("test/fixtures", fixture), directory, { recursive: true });
  return directory;
}

const gateRuns = () => [copyOf("gate-on-format-1"), copyOf("gate-off-format-1")];

test("a run from kind keeps its verdicts, and its skipped eviction is one that kind can never run", async () => {
  const { results } = await report([copyOf("kind-format-1")]);
  expect(
    results.map(({ workload, formula, method, verdict, isUnsupported }) => [
      workload,
      formula,
      method,
      verdict,
      isUnsupported,
    ]),
  ).toEqual([
    ["orchestrator-executor", "legacy", "stand-in", "violated", undefined],
    ["orchestrator-executor", "proposed", "stand-in", "held", undefined],
    ["four-pods", "any", null, "skipped", true],
    ["own-limit", "legacy", "true-size", "inconclusive", undefined],
    ["own-limit", "proposed", "true-size", "inconclusive", undefined],
    ["near-its-limit", "legacy", null, "skipped", undefined],
    ["near-its-limit", "proposed", null, "skipped", undefined],
  ]);
});

test("runs that differ in a feature gate stand side by side", async () => {
  const { directory, results } = await report(gateRuns(), { out: temporaryFolder() });
  expect(results.map(({ featureGates, trials }) => [featureGates, trials[0].valid, trials[0].scoresMatch])).toEqual([
    [{ PodLevelResources: true }, true, expect.arrayContaining(["legacy"])],
    [{ PodLevelResources: false }, true, expect.arrayContaining(["legacy without pod-level resources"])],
  ]);
  const read = (name) => readFileSync(join(directory, name), "utf8");
  expect(read("report.md")).toContain(
    "| Workload | `kubelet (PodLevelResources=true)` | `kubelet (PodLevelResources=false)` |",
  );
  const anchors = read("report.html").matchAll(/<section [^>]*\bid="([^"]+)"[^>]*>\s*<h3>/g);
  expect(new Set([...anchors].map(([, id]) => id)).size).toBe(2);
});

test("a baseline entry of format 1 stands for any node of its size, until an update gives a node its own", async () => {
  const key = { workload: "probe", formula: "kubelet", nodeMemoryBytes: 2 ** 36, pressure: "sudden" };
  const baseline = temporaryFile(
    "baseline.json",
    JSON.stringify({ formatVersion: 1, verdicts: [{ ...key, verdict: "violated" }] }),
  );
  const compare = async (more = {}) => report(gateRuns(), { out: temporaryFolder(), baseline, ...more });
  expect((await compare()).changes.map(({ was, is }) => [was, is])).toEqual([
    ["violated", "held"],
    ["violated", "held"],
  ]);

  await compare({ updateBaseline: true });
  expect(JSON.parse(readFileSync(baseline, "utf8")).formatVersion).toBe(2);
  expect(
    (await readBaseline(baseline)).map(
      ({ featureGates, anyNodeConfig }) => featureGates?.PodLevelResources ?? { anyNodeConfig },
    ),
  ).toEqual([false, true, { anyNodeConfig: true }]);
  expect((await compare()).changes).toEqual([]);
});
