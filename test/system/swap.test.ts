import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";

/** They are 125 units of oom_score_adj apart, which weigh 2Gi of 16Gi, and 10Gi of 80Gi. */
async function runWith(swap, ...words) {
  const path = workloadFile({
    node: { memory: "16Gi", swap },
    pods: [pod("modest", [container("app", "1Gi")]), pod("greedy", [container("app", "3Gi")])],
    usage: { "modest/app": "900Mi", "greedy/app": "5Gi" },
  });
  const { stdout, stderr } = await oomlab([path, ...words, "--json"]);
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout).results[0];
}

test("real swap changes the victim, and not the kubelet's oom_score_adj", async () => {
  expect(await runWith(undefined, "--cluster", "kernel", "--formula", "legacy")).toMatchObject({
    verdict: "held",
    kills: { "greedy/app": 1 },
  });

  const out = temporaryFolder();
  const { verdict, disagreements, trials } = await runWith(
    "64Gi",
    "--cluster",
    "vm",
    "--formula",
    "kubelet",
    "--out",
    out,
  );
  expect([verdict, disagreements]).toEqual(["violated", []]);
  expect(trials).toMatchObject([
    {
      victim: { container: "modest/app", oomScoreAdj: 938 },
      node: { capacityBytes: 16 * GiB },
      kills: [{ totalBytes: 80 * GiB }],
    },
  ]);
  expect(readFileSync(join(out, trials[0].kernelLog), "utf8")).toContain("Total swap = 67108864kB");
});
