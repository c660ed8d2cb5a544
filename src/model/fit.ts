import { type Contenders, overrunsLimit, SMALLEST_PROCESS_BYTES, totalBytesOf } from "./contenders.ts";
import { sum } from "./numbers.ts";
import { podMemoryRequest } from "./pod.ts";
import { formatBytes } from "./quantity.ts";
import { NODE_BASE_BYTES, type Testbed, workloadFootprintBytes } from "./testbed.ts";
import type { Workload } from "./workload.ts";

export const MOST_PODS_ON_A_NODE = 500;

/** Why no node of the workload's size could hold it. */
export function findNodeMisfit(workload: Workload, contenders: Contenders): string | undefined {
  const { nodeMemoryBytes, podsLimitBytes, pods, pressure, domain } = workload;
  if (pressure === "slow" && domain === "container")
    return "it dies at its own limits, so slow pressure has nothing to evict";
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
export function findTestbedMisfit(workload: Workload, contenders: Contenders, testbed: Testbed): string | undefined {
  const { nodeMemoryBytes, pods, pressure, domain } = workload;
  if (pods.length > MOST_PODS_ON_A_NODE)
    return `it has ${pods.length} pods, and a test node runs at most ${MOST_PODS_ON_A_NODE}`;
  if (pressure === "slow" || testbed.sizing === "fixed") return undefined;

  const node = formatBytes(nodeMemoryBytes);
  if (nodeMemoryBytes < testbed.smallestNodeBytes || nodeMemoryBytes > testbed.largestNodeBytes) {
    const range = `${formatBytes(testbed.smallestNodeBytes)} to ${formatBytes(testbed.largestNodeBytes)}`;
    return `the node has ${node}, but nodes of the ${testbed.cluster} cluster have ${range}`;
  }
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
