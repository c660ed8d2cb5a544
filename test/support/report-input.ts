import { readFileSync } from "node:fs";
import { join } from "node:path";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { judgeFolders } from "../../src/run/judge-folders.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";
import { RECORDED_RUN, recordedTrial, withVictim } from "./recorded.ts";

/** The recorded run's cells: violated under `legacy`, and held under `proposed`. */
export const [VIOLATED, HELD] = (await judgeFolders([await RunFolder.open(RECORDED_RUN)], RECORDED_RUN)).result.results;

const { plan, evidence } = await recordedTrial("legacy");
const judged = (trialEvidence) => judgeTrial(plan, trialEvidence, VIOLATED.trials[0].kernelLog);

/** Under `legacy`, with a worker as the victim in place of the predicted orchestrator. */
export const SURPRISING = judgeCell(plan, [judged(withVictim(evidence, "executor"))], 1);

/** Under `legacy`, with nothing but an invalid trial. */
export const SHORT = judgeCell(
  plan,
  [judged({ ...evidence, kernelLog: "", failure: "the node stopped answering" })],
  2,
);

export const TOO_CLOSE = judgeCell(
  HELD.plan,
  HELD.trials.map((trial) => ({ ...trial, outcome: "too-close" })),
  2,
);

const { workload, formula, cluster, nodeMemoryBytes, pressure } = HELD;
export const SKIPPED = judgeCell({ workload, formula, cluster, nodeMemoryBytes, pressure, skipped: "no room" }, [], 2);

const evictablePods = [{ pod: "job", priority: 0, requestBytes: 2 ** 28, usageBytes: 2 ** 29 }];
const evictionPlan = {
  ...plan,
  ...{ formula: "any", pressure: "slow", method: "scaled", factor: 0.25, rule: "job is evicted" },
  trigger: { kind: "eviction", availableBytes: 2 ** 28, evictablePods },
  deaths: [{ predictedVictims: ["job"], marginBytes: null, violatingVictims: ["other"] }],
};
const evicted = {
  ...evidence,
  kernelLog: "",
  workingSets: [{ pod: "job", bytes: 2 ** 29 }],
  evictions: [{ pod: "job", message: "The node was low on resource: memory." }],
};
export const EVICTION = judgeCell(evictionPlan, [judgeTrial(evictionPlan, evicted, VIOLATED.trials[0].kernelLog)], 1);

export function reportInput(results = [VIOLATED, HELD], overrides = {}) {
  const trials = results.flatMap((cell) => cell.trials);
  return {
    results,
    formulas: [legacy, proposed],
    createdAt: "2026-01-02T03:04:05.000Z",
    oomlabVersion: "0.1.0",
    wantedTrials: 2,
    missingShards: [],
    kernelLogs: new Map(trials.map((trial) => [trial, readFileSync(join(RECORDED_RUN, trial.kernelLog), "utf8")])),
    ...overrides,
  };
}

/** Four formulas for each workload, with ten trials a cell. */
export function largeMatrix(workloadCount) {
  return Array.from({ length: workloadCount }, (_, index) =>
    ["legacy", "proposed", "proposed-bits", "tie-break"].map((name) => {
      const cell = name === "legacy" ? VIOLATED : HELD;
      const trials = Array.from({ length: 10 }, () => ({ ...cell.trials[0] }));
      return { ...cell, workload: `workload-number-${index}`, formula: name, trials };
    }),
  ).flat();
}
