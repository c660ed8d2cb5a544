import { existsSync, lstatSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { caseId, cellId } from "../../src/plan/cell-key.ts";
import { isSameCase, shareTrials, takeShard } from "../../src/plan/matrix.ts";
import { isPlanned } from "../../src/plan/plan.ts";
import { predict } from "../../src/plan/prediction/prediction.ts";
import { chooseScoreSources } from "../../src/plan/score-source.ts";
import { nodeConfigOfKill } from "../../src/plan/triggers/kernel-kill.ts";
import { readBaseline } from "../../src/record/baseline-file.ts";
import { fitToHost, groupByNode, planRun } from "../../src/run/run-plan.ts";
import { GiB } from "../../src/util/quantity.ts";
import { findChanges, updateBaseline } from "../../src/verdict/baseline.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { loadMatrix } from "../../src/workload/load-workloads.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { copyOfRecordedRun } from "../support/recorded.ts";
import { container, planOf, pod, SCALED_KIND, VM_CAPABILITIES, workloadFile } from "../support/workloads.ts";

const formulas = chooseScoreSources(["all"]);
const rows = await loadMatrix([], { all: true });
const cellsOn = (capabilities) => planRun(rows, formulas, capabilities).cells;

test.each([1, 2, 3, 7, 200])("%d shards cover the matrix once, evenly, and alike on every machine", (count) => {
  const split = (capabilities) => {
    const cells = cellsOn(capabilities);
    return Array.from({ length: count }, (_, index) => takeShard(cells, { index: index + 1, count }).map(cellId));
  };
  const shards = split(SCALED_KIND);
  const sizes = shards.map(({ length }) => length);
  expect(shards.flat().sort()).toEqual(cellsOn(SCALED_KIND).map(cellId).sort());
  expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
  expect(split({ ...SCALED_KIND, kernel: { cpus: 64, pageBytes: 4096 } })).toEqual(shards);
});

test("formulas that give the same scores share their trials, and no others do", async () => {
  const cells = shareTrials(planRun([await loadWorkload("four-pods")], formulas, VM_CAPABILITIES).cells);
  expect(cells.map(({ sharesWith }) => sharesWith)).toEqual([
    undefined,
    undefined,
    undefined,
    "legacy",
    "legacy",
    undefined,
  ]);
  expect(groupByNode(cells).map(({ length }) => length)).toEqual([3, 1]);
});

test("with several sizes, a workload is skipped where it does not fit", async () => {
  const sized = await loadMatrix(["big-leak"], { nodeMemory: [16 * GiB, 256 * GiB] });
  const { cells } = planRun(sized, formulas.slice(0, 1), VM_CAPABILITIES, true);
  expect(cells.map((cell) => cell.skipped ?? cell.method)).toEqual([
    expect.stringContaining("would not admit"),
    "aliased",
  ]);
});

test.each([
  [4, 16],
  [16, 4],
])("of nodes of %dGi and %dGi, the one below the pods' limit is skipped", async (...sizes) => {
  const pods = [pod("p", [container("a", "1Gi")])];
  const path = workloadFile({ node: { memory: "16Gi", podsLimit: "8Gi" }, pods });
  const sized = await loadMatrix([path], { nodeMemory: sizes.map((size) => size * GiB) });
  const { cells } = planRun(sized, formulas.slice(0, 1), VM_CAPABILITIES, true);
  expect(cells.filter(({ skipped }) => skipped)).toMatchObject([
    { nodeMemoryBytes: 4 * GiB, skipped: expect.stringMatching(/limit\D+8Gi\D+4Gi/) },
  ]);
});

test("cells too large for the host are skipped as long as one is not", () => {
  const cluster = { estimate: ([plan]) => ({ hostBytes: plan.footprintBytes }) };
  const fitted = fitToHost(cluster, cellsOn(VM_CAPABILITIES), GiB);
  expect(fitted.filter(({ skipped }) => skipped).map(({ workload }) => workload)).toContain("orchestrator-executor");
  expect(fitted.every(({ footprintBytes = 0 }) => footprintBytes <= GiB)).toBe(true);
  expect(() => fitToHost(cluster, cellsOn(VM_CAPABILITIES), 1)).toThrow("of this machine's memory");
});

test("the committed baseline covers the nightly's matrix, and the model still predicts it", async () => {
  const baseline = await readBaseline(packagePath("baseline.json"));
  const predicted = rows
    .filter(({ pressure }) => pressure === "sudden")
    .flatMap((row) =>
      predict(row, chooseFormulas(["all"])).predictions.map(({ formula, verdict }) => ({
        ...nodeConfigOfKill(row),
        pressure: row.pressure,
        workload: row.name,
        formula,
        verdict,
      })),
    );
  expect(baseline).toHaveLength(cellsOn(VM_CAPABILITIES).length);
  expect(findChanges(baseline, predicted)).toEqual([]);
});

test("a cluster that cannot decide a cell does not erase another's verdict from the baseline", () => {
  const [cell] = cellsOn(VM_CAPABILITIES);
  const results = [
    { ...cell, verdict: "violated" },
    { ...cell, cluster: "kind", verdict: "inconclusive" },
  ];
  for (const merged of [results, results.toReversed()])
    expect(updateBaseline([], merged)).toMatchObject([{ verdict: "violated" }]);
  const known = updateBaseline([], results.slice(0, 1));
  expect(updateBaseline(known, results.slice(1))).toEqual(known);
});

test.each([
  ["pods' limit, where a stand-in hides it", { node: { memory: "1Ti", podsLimit: "900Gi" } }],
  ["pinned formula", { formulas: { b: "low=3" } }],
])("workloads with another %s are another case", async (_, change) => {
  const fields = {
    node: { memory: "1Ti", podsLimit: "800Gi" },
    pods: ["a", "b"].map((name) => pod(name, [container("app", "500Mi")])),
    usage: { "a/app": "200Mi", "b/app": "600Mi" },
  };
  const [plan, other] = await Promise.all(
    [fields, { ...fields, ...change }].map((one) => planOf(one, legacy, SCALED_KIND)),
  );
  expect([plan.method, other.method, isSameCase(plan, plan), isSameCase(plan, other)]).toEqual([
    "stand-in",
    "stand-in",
    true,
    false,
  ]);
});

test("on either cluster, the formulas of each shipped workload make one case", () => {
  for (const capabilities of [VM_CAPABILITIES, SCALED_KIND]) {
    const plans = cellsOn(capabilities).filter(isPlanned);
    const strangers = plans.filter((plan) =>
      plans.some((other) => caseId(other) === caseId(plan) && !isSameCase(plan, other)),
    );
    expect([plans.length > 0, strangers]).toEqual([true, []]);
  }
});

/** The recorded run with one of its two cells, as a shard would have left it. */
function recordedShard(index) {
  return copyOfRecordedRun((header) => ({
    ...header,
    shard: { index, count: 2, matrix: "recorded" },
    // A cell's folder is numbered by its place.
    cells: header.cells.map((cell, place) =>
      place + 1 === index ? cell : { ...cell, groups: undefined, skipped: "in the other shard" },
    ),
  }));
}

async function report(...words) {
  const { code, stdout, stderr } = await oomlab(["report", ...words, "--json"]);
  return { code, stderr, ...(stdout && JSON.parse(stdout)) };
}

const verdictsOf = ({ results }) => results.map(({ formula, verdict, trials }) => [formula, verdict, trials.length]);

describe("report", () => {
  test("merges shards to the verdicts of the whole run, with paths that lead to the evidence", async () => {
    const out = join(temporaryFolder(), "merged");
    const merged = await report(recordedShard(1), recordedShard(2), "--out", out);
    expect(verdictsOf(merged)).toEqual(verdictsOf(await report(copyOfRecordedRun())));
    const files = ["report.html", "report.md", "junit.xml", "results.json", merged.results[1].trials[0].kernelLog];
    expect(files.map((name) => existsSync(join(out, name)))).toEqual(Array(5).fill(true));
  });

  test.each([
    ["rule", (cell) => ({ ...cell, rule: "another" })],
    ["request", (cell) => ({ ...cell, containers: cell.containers.map((one) => ({ ...one, requestBytes: 1 })) })],
    ["process count", (cell) => ({ ...cell, groups: cell.groups.map((group) => ({ ...group, count: 2 })) })],
  ])("does not compare the formulas of two runs that differ in a %s", async (_, edit) => {
    const edited = recordedShard(2);
    const header = JSON.parse(readFileSync(join(edited, "run.json"), "utf8"));
    writeFileSync(
      join(edited, "run.json"),
      JSON.stringify({ ...header, cells: header.cells.map((cell) => (isPlanned(cell) ? edit(cell) : cell)) }),
    );
    expect(await report(recordedShard(1), edited)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("different workloads named orchestrator-executor"),
    });
  });

  test("names a missing shard, and does not exit 0", async () => {
    expect(await report(recordedShard(2))).toMatchObject({ code: 3, missingShards: ["1/2"] });
  });

  test("counts each distinct trial once, and refuses one with another plan", async () => {
    const later = (header) => ({ ...header, createdAt: "2030-01-01T00:00:00.000Z" });
    const other = copyOfRecordedRun(later);
    const evidence = join(other, "trials/1-orchestrator-executor-legacy/1/evidence.json");
    writeFileSync(evidence, readFileSync(evidence, "utf8").replace(/"startedAt": "\d+/, '"startedAt": "2030'));
    const partial = copyOfRecordedRun();
    rmSync(join(partial, "trials/1-orchestrator-executor-legacy"), { recursive: true });
    const changed = (header) => ({
      ...later(header),
      cells: header.cells.map((cell) => ({ ...cell, rule: "another" })),
    });
    expect(verdictsOf(await report(partial, copyOfRecordedRun(), copyOfRecordedRun()))[0]).toEqual([
      "legacy",
      "violated",
      2,
    ]);
    expect(verdictsOf(await report(copyOfRecordedRun(), other))[0]).toEqual(["legacy", "violated", 3]);
    expect(await report(copyOfRecordedRun(), copyOfRecordedRun(changed))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("differently"),
    });
  });
});

describe("a baseline", () => {
  let text: string | undefined;

  /** A copy of what `--update-baseline` writes for the recorded run. */
  async function writtenBaseline() {
    if (text === undefined) {
      const path = join(temporaryFolder(), "baseline.json");
      expect((await report(copyOfRecordedRun(), "--baseline", path, "--update-baseline")).code).toBe(0);
      text = readFileSync(path, "utf8");
    }
    return temporaryFile("baseline.json", text);
  }

  test("makes a known inversion pass", async () => {
    const directory = copyOfRecordedRun();
    expect(await report(directory, "--baseline", await writtenBaseline())).toMatchObject({ code: 0, changes: [] });
    expect(JSON.parse(readFileSync(join(directory, "results.json"), "utf8")).changes).toEqual([]);
  });

  test.each([
    ['"violated"', '"held"', { formula: "legacy", was: "held", is: "violated" }],
    ['"held"', '"violated"', { formula: "proposed", was: "violated", is: "held" }],
    ['"violated"', '"inconclusive"', { formula: "legacy", was: "inconclusive", is: "violated" }],
    ['"legacy"', '"other"', { formula: "legacy", was: null, is: "violated" }],
  ])("fails the night when %s reads %s", async (from, to, change) => {
    const path = await writtenBaseline();
    writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
    expect(await report(copyOfRecordedRun(), "--baseline", path)).toMatchObject({ code: 1, changes: [change] });
  });

  test("says what an update changes", async () => {
    const path = await writtenBaseline();
    const right = readFileSync(path, "utf8");
    writeFileSync(path, right.replace('"held"', '"inconclusive"').replace('"violated"', '"held"'));
    const { code, stdout, stderr } = await oomlab([
      "report",
      copyOfRecordedRun(),
      "--baseline",
      path,
      "--update-baseline",
    ]);
    expect([code, stdout]).toEqual([0, expect.not.stringContaining("baseline")]);
    expect(stderr).toMatch(/legacy \(1Ti\).*held.*violated\n.*proposed \(1Ti\).*inconclusive.*held\n$/);
    expect(readFileSync(path, "utf8")).toBe(right);
  });

  test("exits 3 on too few trials, even for a known inversion, and is not updated from them", async () => {
    const path = await writtenBaseline();
    const before = readFileSync(path, "utf8");
    const directory = copyOfRecordedRun();
    rmSync(join(directory, "trials/1-orchestrator-executor-legacy/2/evidence.json"));
    expect((await report(directory, "--baseline", path)).code).toBe(3);
    expect((await report(directory, "--baseline", path, "--update-baseline")).stderr).toContain(
      `Did not update ${path}`,
    );
    expect(readFileSync(path, "utf8")).toBe(before);
  });

  const everyCell = (edit) => copyOfRecordedRun((header) => ({ ...header, cells: header.cells.map(edit) }));
  const withDeath = (fields) => (cell) => ({ ...cell, deaths: [{ ...cell.deaths[0], ...fields }] });
  const skipped = (fields) => (cell) => ({ ...cell, groups: undefined, skipped: "no room", ...fields });

  test.each([
    ["is too close to call", withDeath({ leaders: ["job/orchestrator", "job/executor"] })],
    ["has nothing to test", withDeath({ breaking: [] })],
    ["is skipped", skipped({})],
  ])("exits 3 if a cell that had a verdict %s, and 0 if it never had one", async (_, edit) => {
    const [directory, path] = [everyCell(edit), await writtenBaseline()];
    expect(await report(directory, "--baseline", path)).toMatchObject({
      code: 3,
      lostVerdicts: [{ was: "violated" }, { was: "held" }],
    });
    expect(readFileSync(join(directory, "junit.xml"), "utf8")).toContain('errors="2"');
    expect(readFileSync(join(directory, "report.md"), "utf8")).toMatch(/\b2 cells\D+verdict\D+baseline/);
    writeFileSync(path, readFileSync(path, "utf8").replace(/"held"|"violated"/g, '"inconclusive"'));
    expect((await report(directory, "--baseline", path)).code).toBe(0);
  });

  test("is not failed by cells that this type of cluster can never run, and counts them", async () => {
    const directory = everyCell(skipped({ isUnsupported: true }));
    expect(await oomlab(["report", directory, "--baseline", await writtenBaseline()])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/cluster\D+2 cells\D+baseline/),
    });
  });

  test("stays a link when it is updated", async () => {
    const [target, link] = [await writtenBaseline(), join(temporaryFolder(), "link.json")];
    const right = readFileSync(target, "utf8");
    writeFileSync(target, right.replace('"held"', '"violated"'));
    symlinkSync(target, link);
    await report(copyOfRecordedRun(), "--baseline", link, "--update-baseline");
    expect([lstatSync(link).isSymbolicLink(), readFileSync(target, "utf8")]).toEqual([true, right]);
  });
});
