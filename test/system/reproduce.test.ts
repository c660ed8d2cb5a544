import { expect, test } from "vitest";
import { TiB } from "../../src/util/quantity.ts";
import { oomlab } from "../support/cli.ts";
import { kernelReport } from "../support/kernel-report.ts";
import { recordedTrial, withVictim } from "../support/recorded.ts";

const { evidence } = await recordedTrial("legacy");

async function reproduce(input, ...options) {
  const { code, stdout, stderr } = await oomlab(["reproduce", "-", "--json", ...options], { input });
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout) };
}

test("a report that oomlab recorded at 1Ti is reproduced, and a what-if runs after it", async () => {
  const { code, reproduced, results } = await reproduce(
    evidence.kernelLog,
    "--formula",
    "proposed",
    "--cluster",
    "kernel",
  );
  expect([code, reproduced]).toEqual([0, true]);
  expect(results[0].trials[0]).toMatchObject({
    victim: { process: expect.stringMatching(/^orchestr/) },
    kills: [{ totalBytes: TiB }],
  });
  // The log cannot tell that the orchestrator's request is its limit, so proposed scores both alike.
  expect(results[1]).toMatchObject({ workload: "what-if", formula: "proposed", verdict: "violated" });
});

test("the same report, edited to name a worker, is not reproduced", async () => {
  const { kernelLog } = withVictim(evidence, "executor");
  expect(await reproduce(kernelLog, "--cluster", "kernel")).toMatchObject({
    code: 1,
    reproduced: false,
    reason: expect.stringContaining("killed orchestr"),
  });
});

test("a kill at the limit of the pods' cgroup is reproduced there", async () => {
  const input = kernelReport({
    totalGib: 1,
    limitCgroup: "/kubepods",
    rows: [
      ["small", 100, 990],
      ["large", 500, 400],
    ],
  });
  expect(await reproduce(input)).toMatchObject({
    code: 0,
    results: [{ method: "true-size", trials: [{ mechanism: "pods" }] }],
  });
});
