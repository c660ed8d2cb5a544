import { InputError } from "../errors.ts";
import { countingErrorBytes } from "./badness.ts";
import { type Contenders, listContenders } from "./contenders.ts";
import { withTokenCpu, withTokenMemory } from "./deployed-pod.ts";
import { describeRule, findBreakingVictims } from "./expectation.ts";
import { findNodeMisfit, findTrueSizeMisfit } from "./fit.ts";
import type { Formula } from "./formulas/formula.ts";
import { roundDown } from "./numbers.ts";
import type { Cell, CellKey, Plan } from "./plan.ts";
import { MiB } from "./quantity.ts";
import { findLead, rankGroups } from "./ranking.ts";
import { type Contest, chooseScaling, scaleGroups } from "./scaling.ts";
import type { FixedSizeTestbed, Testbed } from "./testbed.ts";
import type { Workload } from "./workload.ts";

/** How a workload is put on a node. */
type Staging = Pick<Plan, "method" | "factor" | "domain" | "pods" | "groups">;

const WIDEST_TOLERANCE_BYTES = 4 * MiB;
/** Under a half, so that two processes that err towards each other cannot swap places. */
const TOLERATED_SHARE_OF_MARGIN = 0.45;

/** One cell for each formula. A workload that its own node could not hold is refused. */
export function planWorkload(workload: Workload, formulas: readonly Formula[], testbed: Testbed): Cell[] {
  const { name, nodeMemoryBytes, pods } = workload;
  const contests = formulas.map((formula) => ({
    formula,
    nodeMemoryBytes,
    podCount: pods.length,
    ...listContenders(workload, formula),
  }));
  return contests.map((contest) => {
    const misfit =
      (testbed.sizing === "true-size" && findTrueSizeMisfit(workload, contest, testbed)) ||
      findNodeMisfit(workload, contest);
    if (misfit) throw new InputError(`${workload.nodeMemorySource}: ${name}: ${misfit}`);
    const key: CellKey = {
      workload: name,
      formula: contest.formula.name,
      cluster: testbed.cluster,
      nodeMemoryBytes,
      pressure: "sudden",
    };
    const staging =
      testbed.sizing === "fixed"
        ? stageScaled(workload, contest, contests, testbed)
        : stageAtTrueSize(workload, contest, testbed);
    return "skipped" in staging ? { ...key, ...staging } : complete(key, staging, workload, contest, testbed);
  });
}

function stageAtTrueSize({ nodeMemoryBytes, pods }: Workload, { groups }: Contenders, { kernel }: Testbed): Staging {
  const domain = { kind: "node", totalBytes: roundDown(nodeMemoryBytes, kernel.pageBytes) } as const;
  return { method: "true-size", domain, pods: pods.map(withTokenCpu), groups };
}

function stageScaled(
  workload: Workload,
  contest: Contest,
  siblings: Contest[],
  testbed: FixedSizeTestbed,
): Staging | { skipped: string } {
  const scaling = chooseScaling(contest, siblings, testbed);
  if ("skipped" in scaling) return scaling;
  const groups = scaleGroups(contest.groups, scaling.factor);
  const pods = workload.pods.map((pod) => withTokenMemory(withTokenCpu(pod), groups));
  return { ...scaling, domain: { kind: "pods", totalBytes: testbed.totalBytes }, pods, groups };
}

function complete(
  key: CellKey,
  staging: Staging,
  workload: Workload,
  contenders: Contenders,
  { kernel }: Testbed,
): Plan {
  const errorBytes = countingErrorBytes(kernel);
  const lead = findLead(rankGroups(staging.groups, staging.domain.totalBytes, kernel), errorBytes);
  // Holding a container just under its limit must not be what decides.
  const stated = rankGroups(
    scaleGroups(contenders.statedGroups, staging.factor ?? 1),
    staging.domain.totalBytes,
    kernel,
  );
  const leaders = [...new Set([...lead.leaders, ...findLead(stated, errorBytes).leaders])];
  const toleratedBytes = (lead.marginBytes ?? Number.POSITIVE_INFINITY) * TOLERATED_SHARE_OF_MARGIN;
  return {
    ...key,
    ...staging,
    kernel,
    trigger: { kind: "squeeze" },
    containers: contenders.containers,
    rule: describeRule(workload.expect),
    deaths: [{ ...lead, leaders, breaking: findBreakingVictims(workload, contenders) }],
    countingErrorBytes: errorBytes,
    toleranceBytes: Math.floor(Math.min(Math.max(WIDEST_TOLERANCE_BYTES, errorBytes), toleratedBytes)),
  };
}
