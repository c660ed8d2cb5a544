import { type Contenders, SMALLEST_PROCESS_BYTES, totalBytesOf } from "./contenders.ts";
import { sum } from "./numbers.ts";
import { podMemoryRequest } from "./pod.ts";
import { formatBytes } from "./quantity.ts";
import { nodeFootprintBytes, type TrueSizeTestbed } from "./testbed.ts";
import type { Workload } from "./workload.ts";

export const MOST_PODS_ON_A_NODE = 500;

/** Why no node of the workload's size could hold it. */
export function findNodeMisfit({ nodeMemoryBytes, pods }: Workload, { groups }: Contenders): string | undefined {
  const node = formatBytes(nodeMemoryBytes);
  if (pods.length > MOST_PODS_ON_A_NODE)
    return `it has ${pods.length} pods, and a test node runs at most ${MOST_PODS_ON_A_NODE}`;
  const requestedBytes = sum(pods.map(podMemoryRequest));
  if (requestedBytes > nodeMemoryBytes) {
    return `the pods request ${formatBytes(requestedBytes)}, so a node of ${node} would not admit them`;
  }
  const usedBytes = totalBytesOf(groups);
  return usedBytes > nodeMemoryBytes
    ? `the pods use ${formatBytes(usedBytes)}, which does not fit in ${node}`
    : undefined;
}

/** Why this cluster could not hold it at its true size. */
export function findTrueSizeMisfit(
  { nodeMemoryBytes, pods }: Workload,
  { groups }: Contenders,
  testbed: TrueSizeTestbed,
): string | undefined {
  const node = formatBytes(nodeMemoryBytes);
  if (nodeMemoryBytes < testbed.smallestNodeBytes || nodeMemoryBytes > testbed.largestNodeBytes) {
    const range = `${formatBytes(testbed.smallestNodeBytes)} to ${formatBytes(testbed.largestNodeBytes)}`;
    return `the node has ${node}, but nodes of the ${testbed.cluster} cluster have ${range}`;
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
