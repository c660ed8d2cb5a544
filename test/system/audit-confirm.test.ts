import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { clusterFiles, nodeObject, runningPod } from "../support/clusters.ts";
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
