import { SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import { type Contenders, overrunsLimit, totalBytesOf } from "./contenders.ts";
import { sum } from "./numbers.ts";
import type { Skip } from "./plan.ts";
import { podMemoryRequest } from "./pod.ts";
import { formatBytes } from "./quantity.ts";
import { NODE_BASE_BYTES, type Testbed, type TrueSizeTestbed, workloadFootprintBytes } from "./testbed.ts";
import { oomTotalBytes, type Workload } from "./workload.ts";

export const MOST_PODS_ON_A_NODE = 500;

export function findPressureMisfit({ pressure, domain }: Workload): string | undefined {
  const isPointless = pressure === "slow" && domain === "container";
  return isPointless ? "it dies at its own limits, so slow pressure has nothing to evict" : undefined;
}

/** Why no node of the workload's size could hold it. */
export function findNodeMisfit(workload: Workload, contenders: Contenders): string | undefined {
  const { nodeMemoryBytes, podsLimitBytes, pods } = workload;
  const pressureMisfit = findPressureMisfit(workload);
  if (pressureMisfit) return pressureMisfit;
  if (podsLimitBytes !== undefined && podsLimitBytes > nodeMemoryBytes)
    return `the pods' limit of ${formatBytes(podsLimitBytes)} is above the node's ${formatBytes(nodeMemoryBytes)}`;
  const roomBytes = podsLimitBytes ?? nodeMemoryBytes;
  const room = `${podsLimitBytes === undefined ? "a node" : "a pods' limit"} of ${formatBytes(roomBytes)}`;
  const requestedBytes = sum(pods.map(podMemoryRequest));
  if (requestedBytes > roomBytes)
    return `the pods request ${formatBytes(requestedBytes)}, so ${room} would not admit them`;
  const usedBytes = peakBytesOf(contenders);
  return usedBytes > roomBytes
    ? `the workload uses ${formatBytes(usedBytes)}, which does not fit in ${room}`
    : undefined;
}

/** Why this cluster could not run it. */
export function findTestbedMisfit(workload: Workload, contenders: Contenders, testbed: Testbed): Skip | undefined {
  const { pods, pressure, groupKill } = workload;
  if (pods.length > MOST_PODS_ON_A_NODE)
    return {
      skipped: `it has ${pods.length} pods, and a test node runs at most ${MOST_PODS_ON_A_NODE}`,
      isUnsupported: true,
    };
  if (pressure === "slow") return undefined;
  if ((testbed.groupKill ?? groupKill) !== groupKill) {
    return {
      skipped: `the ${testbed.cluster} cluster's kubelet has singleProcessOOMKill: ${groupKill}, and the workload has node.groupKill: ${groupKill}. Remove the first, or change the second`,
    };
  }
  if (testbed.sizing === "fixed") return undefined;

  const nodeBytes = workload.domain === "node" ? oomTotalBytes(workload) : workload.nodeMemoryBytes;
  if (nodeBytes < testbed.smallestNodeBytes || nodeBytes > testbed.largestNodeBytes) {
    const range = `${formatBytes(testbed.smallestNodeBytes)} to ${formatBytes(testbed.largestNodeBytes)}`;
    const skipped = `the node has ${formatBytes(nodeBytes)}, but nodes of the ${testbed.cluster} cluster have ${range}`;
    return { skipped, isUnsupported: true };
  }
  const skipped = findSizeMisfit(workload, contenders, testbed);
  return skipped ? { skipped } : undefined;
}

function findSizeMisfit(
  { nodeMemoryBytes, pods, domain }: Workload,
  contenders: Contenders,
  testbed: TrueSizeTestbed,
): string | undefined {
  const node = formatBytes(nodeMemoryBytes);
  const usedBytes = peakBytesOf(contenders);
  const ownBytes = NODE_BASE_BYTES + workloadFootprintBytes(pods.length, []);
  // What is aliased leaves the node its memory.
  if (domain !== "pods" && Math.min(usedBytes, testbed.realMemoryBytes) + ownBytes > nodeMemoryBytes) {
    return `the workload uses ${formatBytes(usedBytes)} and the node itself ${formatBytes(ownBytes)}, which does not fit in ${node}`;
  }
  const tiny = contenders.groups.find((group) => group.bytes < SMALLEST_PROCESS_BYTES);
  return (
    tiny &&
    `each process of ${tiny.id} would hold ${formatBytes(tiny.bytes)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`
  );
}

function peakBytesOf({ containers, groups }: Contenders): number {
  const unreached = containers
    .filter(overrunsLimit)
    .map(({ usageBytes, limitBytes }) => usageBytes - (limitBytes ?? 0));
  return totalBytesOf(groups) - sum(unreached);
}
