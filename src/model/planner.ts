import { InputError } from "../errors.ts";
import { countingErrorBytes, expectedPointsBytes } from "./badness.ts";
import { type Contenders, listContenders, SMALLEST_PROCESS_BYTES, totalBytesOf } from "./contenders.ts";
import { deployedPod } from "./deployed-pod.ts";
import { describeRule, findBreakingVictims } from "./expectation.ts";
import type { Formula } from "./formulas/formula.ts";
import { roundDown, sum } from "./numbers.ts";
import type { Plan } from "./plan.ts";
import { podMemoryRequest } from "./pod.ts";
import { formatBytes, MiB } from "./quantity.ts";
import { findLead } from "./ranking.ts";
import { nodeFootprintBytes, type Testbed } from "./testbed.ts";
import type { Workload } from "./workload.ts";

const WIDEST_TOLERANCE_BYTES = 4 * MiB;
/** Under a half, so that two processes that err towards each other cannot swap places. */
const TOLERATED_SHARE_OF_MARGIN = 0.45;

export function planCell(workload: Workload, formula: Formula, testbed: Testbed): Plan {
  const { kernel } = testbed;
  const contenders = listContenders(workload, formula);
  const misfit = findMisfit(workload, contenders, testbed);
  if (misfit) throw new InputError(`${workload.name}: ${misfit}`);

  const totalBytes = roundDown(workload.nodeMemoryBytes, kernel.pageBytes);
  const errorBytes = countingErrorBytes(kernel);
  const ranked = contenders.groups.map(({ id, bytes, oomScoreAdj }) => ({
    id,
    pointsBytes: expectedPointsBytes(bytes, oomScoreAdj, totalBytes, kernel.pageBytes),
  }));
  const lead = findLead(ranked, errorBytes);
  return {
    workload: workload.name,
    formula: formula.name,
    cluster: testbed.cluster,
    nodeMemoryBytes: workload.nodeMemoryBytes,
    pressure: "sudden",
    method: "true-size",
    kernel,
    domain: { kind: "node", totalBytes },
    trigger: { kind: "squeeze" },
    pods: workload.pods.map(deployedPod),
    ...contenders,
    rule: describeRule(workload.expect),
    deaths: [{ ...lead, breaking: findBreakingVictims(workload.expect, contenders) }],
    countingErrorBytes: errorBytes,
    toleranceBytes: Math.floor(
      Math.min(
        Math.max(WIDEST_TOLERANCE_BYTES, errorBytes),
        (lead.marginBytes ?? Number.POSITIVE_INFINITY) * TOLERATED_SHARE_OF_MARGIN,
      ),
    ),
  };
}

function findMisfit({ nodeMemoryBytes, pods }: Workload, { groups }: Contenders, testbed: Testbed): string | undefined {
  const node = formatBytes(nodeMemoryBytes);
  if (nodeMemoryBytes < testbed.smallestNodeBytes || nodeMemoryBytes > testbed.largestNodeBytes) {
    const range = `${formatBytes(testbed.smallestNodeBytes)} to ${formatBytes(testbed.largestNodeBytes)}`;
    return `the node has ${node}, but nodes of the ${testbed.cluster} cluster have ${range}`;
  }
  const requestedBytes = sum(pods.map(podMemoryRequest));
  if (requestedBytes > nodeMemoryBytes) {
    return `the pods request ${formatBytes(requestedBytes)}, so a node of ${node} would not admit them`;
  }
  const neededBytes = nodeFootprintBytes(pods.length, groups);
  if (neededBytes > nodeMemoryBytes) {
    const usedBytes = totalBytesOf(groups);
    return `the pods use ${formatBytes(usedBytes)} and the node itself ${formatBytes(neededBytes - usedBytes)}, which does not fit in ${node}`;
  }
  const tiny = groups.find((group) => group.bytes < SMALLEST_PROCESS_BYTES);
  return (
    tiny &&
    `each process of ${tiny.id} would hold ${formatBytes(tiny.bytes)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`
  );
}
