import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { clusterFiles, nodeObject, runningPod } from "../support/clusters.ts";
import { podWithIds, psText, tableFile, times } from "../support/process-tables.ts";
import { container } from "../support/workloads.ts";

test("a finding is played before and after its fix, while the runaway takes what each kill frees", async () => {
  // The request of the cache covers all that it can take, so its badness stays just below that of the api.
  const { manifests, usage } = clusterFiles([
    nodeObject("big", "16Gi"),
    runningPod("api-0", [container("app", "500Mi", "500Mi")], { app: ["480Mi", 3] }),
    runningPod("cron-0", [container("app")], { app: ["1500Mi", 1] }),
    runningPod("store-0", [container("app", "2Gi", "6Gi")], { app: ["5Gi", 20] }),
    runningPod("cache-0", [container("app", "12Gi")], { app: ["1Gi", 1] }),
  ]);
  const out = join(temporaryFolder(), "run");
  const words = ["--manifests", manifests[0], "--usage", usage[0], "--confirm", "--jobs", "1", "--out", out, "--json"];
  const { code, stdout, stderr } = await oomlab(["audit", ...words, "--usage", "api/app=processes=3"]);
  expect(code, stderr).toBe(1);
  const { findings, run } = JSON.parse(stdout);
  expect(findings).toMatchObject([{ container: "jobs/api-0/app", runaway: "jobs/cache/app", confirmed: true }]);
  const [before, after] = run.results.map(({ trials: [{ kills }] }) => kills);
  expect([before, after].map((kills) => kills.map(({ victim }) => victim.container))).toEqual([
    ["cron-0/app", "api-0/app"],
    ["cron-0/app", "cache-0/app"],
  ]);
  const [first, second] = after.map(
    ({ processes }) => processes.find((one) => one.container === "cache-0/app").residentBytes,
  );
  expect(Math.round((second - first) / 2 ** 20)).toBe(1500);
  expect(["audit.html", "report.html"].map((name) => existsSync(join(out, name)))).toEqual([true, true]);
  expect(JSON.parse((await oomlab(["report", out, "--json"])).stdout).results.map(({ verdict }) => verdict)).toEqual([
    "violated",
    "held",
  ]);
});

test("a container above its request dies in a shared burst, and outlives the burst once it is fixed", async () => {
  const job = (name, request, used) => runningPod(`${name}-0`, [container("app", request, "9Gi")], { app: used });
  const { manifests, usage } = clusterFiles([
    nodeObject("big", "16Gi", { capacity: { memory: "16Gi", cpu: "2" } }),
    runningPod("db-0", [container("app", "300Mi", "600Mi")], { app: ["400Mi", 1] }, { priority: 5 }),
    job("build", "200Mi", ["500Mi", 1]),
    job("lint", "400Mi", ["600Mi", 6]),
    job("test", "500Mi", ["400Mi", 8]),
  ]);
  const words = ["--manifests", manifests[0], "--usage", usage[0], "--confirm", "--jobs", "1", "--json"];
  const { code, stdout, stderr } = await oomlab(["audit", ...words]);
  expect(code, stderr).toBe(1);
  const { findings, run } = JSON.parse(stdout);
  expect(findings).toMatchObject([{ scenario: "shared-burst", isAboveRequest: true, killsBefore: 1, confirmed: true }]);
  expect(run.results.map(({ trials: [{ kills }] }) => kills.map(({ victim }) => victim.container))).toEqual([
    ["build-0/app", "db-0/app"],
    ["build-0/app", "lint-0/app"],
  ]);
});

test("a finding from a process table is confirmed with its daemons, its shared memory and its own oom_score_adj", async () => {
  const { manifests } = clusterFiles([
    nodeObject("big", "16Gi", { capacity: { memory: "16Gi", cpu: "2" } }),
    podWithIds("db-0", [container("app", "1Gi", "1Gi")]),
    podWithIds("pool-0", [container("app", "512Mi", "1Gi")]),
    podWithIds("leak-0", [container("app", "1Gi")]),
  ]);
  const table = psText([
    ["0::/user.slice", "backup", "300Mi", 1000],
    ["db-0", "postgres", "700Mi", 938],
    ...times(6, ["pool-0", "forked", "600Mi", 969]),
    ["leak-0", "tini", "2Mi", 938],
    ...times(5, ["leak-0", "task", "500Mi", 900]),
  ]);
  const words = ["--manifests", manifests[0], "--usage", tableFile(table), "--confirm", "--jobs", "1", "--json"];
  const { code, stdout, stderr } = await oomlab(["audit", ...words]);
  expect(code, stderr).toBe(1);
  const { findings, run } = JSON.parse(stdout);
  expect(findings).toMatchObject([{ container: "jobs/db-0/app", killsBefore: 2, confirmed: true }]);
  expect(run.results.map(({ trials: [{ kills }] }) => kills.map(({ victim }) => victim.container))).toEqual([
    ["host:backup-101", "pool-0/app", "db-0/app"],
    ["host:backup-101", "pool-0/app", "leak-0/app"],
  ]);
});
