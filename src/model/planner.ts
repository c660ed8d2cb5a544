import { InputError } from "../errors.ts";
import { countingErrorBytes } from "./badness.ts";
import { type Contenders, listContenders } from "./contenders.ts";
import { planDeaths } from "./deaths.ts";
import { planEviction } from "./eviction-plan.ts";
import { describeRule, findSurvivors } from "./expectation.ts";
import { findFlips } from "./find-flips.ts";
import { findNodeMisfit, findTestbedMisfit } from "./fit.ts";
import type { Formula } from "./formulas/formula.ts";
import { legacy } from "./formulas/legacy.ts";
import { ANY_FORMULA, type Cell, type CellKey, KUBELET_FORMULA, type Plan, type SkippedCell } from "./plan.ts";
import { podNameOf } from "./pod.ts";
import { MiB } from "./quantity.ts";
import { scaleGroups } from "./scaling.ts";
import { stage } from "./staging.ts";
import type { Testbed } from "./testbed.ts";
import type { Workload } from "./workload.ts";

const WIDEST_TOLERANCE_BYTES = 4 * MiB;
/** Under a half, so that two processes that err towards each other cannot swap places. */
const TOLERATED_SHARE_OF_MARGIN = 0.45;

/** Stands for the node's own kubelet until its scores are known. */
export const kubeletFormula: Formula = {
  ...legacy,
  name: KUBELET_FORMULA,
  summary: "whatever the node's own kubelet gives",
};

export class MisfitError extends InputError {
  /** For a caller that would rather skip the workload. */
  readonly cells: SkippedCell[];

  constructor(message: string, cells: SkippedCell[]) {
    super(message);
    this.cells = cells;
  }
}

/** One cell for each formula, or one in all for eviction. A workload that its own node could not hold is refused. */
export function planWorkload(workload: Workload, formulas: readonly Formula[], testbed: Testbed): Cell[] {
  const contenders = listContenders(workload, legacy);
  const nodeMisfit = findNodeMisfit(workload, contenders);
  const misfit = findTestbedMisfit(workload, contenders, testbed) ?? (nodeMisfit && { skipped: nodeMisfit });
  if (misfit) {
    const names = workload.pressure === "slow" ? [ANY_FORMULA] : formulas.map(({ name }) => name);
    const cells = names.map((name) => ({ ...keyOf(workload, name, testbed), ...misfit }));
    throw new MisfitError(`${workload.nodeMemorySource}: ${workload.name}: ${misfit.skipped}`, cells);
  }
  if (workload.pressure === "slow") {
    const key = keyOf(workload, ANY_FORMULA, testbed);
    const eviction = planEviction(key, workload, contenders, testbed);
    return [{ ...key, ...eviction, ...(!("skipped" in eviction) && { flips: findFlips(workload, contenders) }) }];
  }
  const contests = formulas.map((formula) => ({ formula: formula.name, ...listContenders(workload, formula) }));
  return contests.map((contest) => planKill(workload, contest.formula, contest, contests, testbed));
}

/** The plan for `--formula kubelet`, once the kubelet's scores have been read. They are by container id. */
export function planWithScores(workload: Workload, scores: ReadonlyMap<string, number>, testbed: Testbed): Cell {
  const contenders = listContenders(workload, legacy, scores);
  return planKill(workload, KUBELET_FORMULA, contenders, [contenders], testbed);
}

function keyOf({ name, nodeMemoryBytes, pressure }: Workload, formula: string, { cluster }: Testbed): CellKey {
  return { workload: name, formula, cluster, nodeMemoryBytes, pressure };
}

function planKill(
  workload: Workload,
  formula: string,
  contenders: Contenders,
  siblings: readonly Contenders[],
  testbed: Testbed,
): Cell {
  const key = keyOf(workload, formula, testbed);
  const staging = stage(workload, contenders, siblings, testbed);
  if (formula === KUBELET_FORMULA) {
    if (testbed.sizing === "fixed" || ("factor" in staging && staging.factor)) {
      throw new InputError(
        `--formula kubelet: ${workload.name} would be scaled, and a kubelet's scores depend on its node's size. Use a true-size node on vm`,
      );
    }
    if (workload.pinnedFormulas.size > 0)
      return {
        ...key,
        skipped: "it pins a pod to a formula, and here the kubelet gives every score",
        isUnsupported: true,
      };
    if (workload.swapBytes > 0 && workload.domain === "node")
      return {
        ...key,
        skipped: "a test node has memory in place of swap, which would change its kubelet's scores",
        isUnsupported: true,
      };
  }
  if ("skipped" in staging) return { ...key, ...staging };

  const { kernel } = testbed;
  const { containers } = contenders;
  const statedGroups = scaleGroups(contenders.statedGroups, staging.factor ?? 1);
  const deaths = planDeaths(workload, {
    kernel,
    totalBytes: staging.domain.totalBytes,
    containers,
    groups: staging.groups,
    statedGroups,
  });
  const errorBytes = countingErrorBytes(kernel);
  const tolerances = deaths.flatMap(({ marginBytes }) =>
    marginBytes === null ? [] : [marginBytes * TOLERATED_SHARE_OF_MARGIN],
  );
  return {
    ...key,
    ...staging,
    premises: premisesOf(workload, contenders),
    flips: findFlips(workload, contenders),
    kernel,
    containers,
    rule: describeRule(workload),
    deaths,
    mustSurvive: findSurvivors(workload, staging.groups).map(({ id }) => id),
    countingErrorBytes: errorBytes,
    toleranceBytes: Math.floor(Math.min(Math.max(WIDEST_TOLERANCE_BYTES, errorBytes), ...tolerances)),
  };
}

function premisesOf(
  { podsLimitBytes, reservedBytes, swapBytes, pinnedFormulas }: Workload,
  { containers }: Contenders,
): Plan["premises"] {
  const pinned = containers.filter(({ id }) => pinnedFormulas.has(podNameOf(id)));
  return {
    podsLimitBytes: podsLimitBytes ?? null,
    ...(reservedBytes > 0 && { reservedBytes }),
    ...(swapBytes > 0 && { swapBytes }),
    pinnedScores: Object.fromEntries(pinned.map(({ id, oomScoreAdj }) => [id, oomScoreAdj])),
  };
}
