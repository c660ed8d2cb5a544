/** For each shipped workload: the verdict and the victims in order, under `legacy` and then under `proposed`. */
export const CATALOGUE = {
  "besteffort-margin": [
    ["violated", "burstable/app"],
    ["held", "best-effort/app"],
  ],
  "big-leak": [
    ["held", "leaky/app"],
    ["violated", "modest/app"],
  ],
  "collapse-999": [
    ["violated", "large/app"],
    ["held", "small/app"],
  ],
  "four-pods": [
    ["held", "B/app"],
    ["held", "A/app"],
  ],
  "growing-sidecars": Array(2).fill(["held", "service/proxy"]),
  "guaranteed-not-exempt": Array(2).fill(["held", "batch/app", "database/app"]),
  "mixed-rollout": [
    ["held", "new/app"],
    ["violated", "old/app"],
  ],
  "near-its-limit": Array(2).fill(["held", "hungry/app"]),
  "near-its-limit-workers": Array(2).fill(["violated", "calm/app"]),
  "orchestrator-executor": [
    ["violated", "job/orchestrator"],
    ["held", "job/executor"],
  ],
  "own-limit": Array(2).fill(["held", "guaranteed/app/worker", "burstable/app/worker"]),
  "own-limit-single-process": Array(2).fill(["held", "guaranteed/app", "burstable/app", "forking/app/worker"]),
  sidecar: Array(2).fill(["violated", "web/proxy"]),
  "single-executor": Array(2).fill(["held", "job/executor"]),
  "small-node": [
    ["held", "greedy/app"],
    ["violated", "steady/app"],
  ],
  "smallest-request": [
    ["held", "greedy/app"],
    ["violated", "tiny/app"],
  ],
  "supervisor-workers": Array(2).fill(["violated", "ray/node/raylet"]),
  "three-classes": Array(2).fill(["held", "best-effort/app", "burstable/app", "guaranteed/app"]),
};

/** The same for the shipped workloads under live pressure, with the first victim alone. */
export const LIVE_CATALOGUE = {
  "leak-evicted": Array(2).fill(["held", "batch"]),
  "leak-outruns-eviction": Array(2).fill(["violated", "cache/app"]),
  "orchestrator-live-leak": [
    ["violated", "orchestrator/app"],
    ["held", "executor/app"],
  ],
};

/** Equal replicas tie, so they go by one name. */
export const withoutReplicas = (ids) => [...new Set(ids.map((id) => id.replace(/-\d+\//, "/")))];

/** Results in the form of `CATALOGUE`. */
export function outcomesIn(results) {
  const outcomeOf = (name, formula) => {
    const { verdict, trials } = results.find((cell) => cell.workload === name && cell.formula === formula);
    const kills = trials.find(({ valid }) => valid)?.kills ?? [];
    return [verdict, ...kills.flatMap(({ victim }) => withoutReplicas([victim.group]))];
  };
  return Object.fromEntries(
    results
      .filter(({ pressure }) => pressure !== "live")
      .map(({ workload }) => [workload, ["legacy", "proposed"].map((formula) => outcomeOf(workload, formula))]),
  );
}
