import { totalMemoryRequest } from "../kubernetes/pod.ts";
import { sum } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "../workload/assumed-usage.ts";
import { type Candidates, overrunsLimit, totalBytesOf } from "../workload/candidates.ts";
import type { Workload } from "../workload/workload.ts";
import { type Capabilities, nodeOwnBytes, type TrueSizeCapabilities, workloadFootprintBytes } from "./capabilities.ts";
import type { Skip } from "./plan.ts";

/** A kubelet on one emulated CPU has run this many. */
export const MOST_PODS_WITH_KUBELET = 150;
const MOST_PODS = 1000;

export function whyTooManyPods(
  { pods: { length } }: Workload,
  { cluster, hasKubelet }: Capabilities,
): Skip | undefined {
  const most = hasKubelet ? MOST_PODS_WITH_KUBELET : MOST_PODS;
  if (length <= most) return undefined;
  const remedy = hasKubelet ? `. Use --cluster kernel, which runs ${MOST_PODS}` : "";
  return {
    skipped: `it has ${length} pods, and a node of the ${cluster} cluster runs at most ${most}${remedy}`,
    isUnsupported: true,
  };
}

/** Why no node of the workload's size could hold it. */
export function whyNodeDoesNotFit(workload: Workload, candidates: Candidates): string | undefined {
  const { nodeMemoryBytes, podsLimitBytes, pods } = workload;
  if (podsLimitBytes !== undefined && podsLimitBytes > nodeMemoryBytes)
    return `the pods' limit of ${formatBytes(podsLimitBytes)} is above the node's ${formatBytes(nodeMemoryBytes)}`;
  const roomBytes = podsLimitBytes ?? nodeMemoryBytes;
  const room = `${podsLimitBytes === undefined ? "a node" : "a pods' limit"} of ${formatBytes(roomBytes)}`;
  const requestedBytes = totalMemoryRequest(pods);
  if (requestedBytes > roomBytes)
    return `the pods request ${formatBytes(requestedBytes)}, so ${room} would not admit them`;
  const usedBytes = peakBytesOf(candidates);
  return usedBytes > roomBytes + workload.swapBytes
    ? `the workload uses ${formatBytes(usedBytes)}, which does not fit in ${room}`
    : undefined;
}

/** Why this provider's nodes could not show a kill by the kernel. */
export function whyProviderDoesNotFit(
  workload: Workload,
  candidates: Candidates,
  capabilities: Capabilities,
): Skip | undefined {
  const { groupKill } = workload;
  if ((capabilities.groupKill ?? groupKill) !== groupKill) {
    return {
      skipped: `the ${capabilities.cluster} cluster's kubelet has singleProcessOOMKill: ${groupKill}, and the workload has node.groupKill: ${groupKill}. Remove the first, or change the second`,
    };
  }
  if (capabilities.sizing === "fixed") return undefined;

  const nodeBytes = workload.nodeMemoryBytes;
  if (nodeBytes < capabilities.smallestNodeBytes || nodeBytes > capabilities.largestNodeBytes) {
    const range = `${formatBytes(capabilities.smallestNodeBytes)} to ${formatBytes(capabilities.largestNodeBytes)}`;
    const skipped = `the node has ${formatBytes(nodeBytes)}, but nodes of the ${capabilities.cluster} cluster have ${range}`;
    return { skipped, isUnsupported: true };
  }
  const skipped = whySizeDoesNotFit(workload, candidates, capabilities);
  return skipped ? { skipped } : undefined;
}

function whySizeDoesNotFit(
  { nodeMemoryBytes, pods, domain }: Workload,
  candidates: Candidates,
  capabilities: TrueSizeCapabilities,
): string | undefined {
  const node = formatBytes(nodeMemoryBytes);
  const usedBytes = peakBytesOf(candidates);
  const ownBytes = nodeOwnBytes(pods.length, capabilities.hasKubelet) + workloadFootprintBytes(pods.length, []);
  // Aliased memory is not really allocated, so it does not count against the node's memory.
  if (domain !== "pods" && (usedBytes > capabilities.realMemoryBytes ? 0 : usedBytes) + ownBytes > nodeMemoryBytes) {
    return `the workload uses ${formatBytes(usedBytes)} and the node itself ${formatBytes(ownBytes)}, which does not fit in ${node}`;
  }
  const tiny = candidates.groups.find((group) => group.bytes < SMALLEST_PROCESS_BYTES);
  return (
    tiny &&
    `each process of ${tiny.id} would hold ${formatBytes(tiny.bytes)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`
  );
}

function peakBytesOf({ containers, groups, sharedBytes = 0 }: Candidates): number {
  const unreached = containers
    .filter(overrunsLimit)
    .map(({ usageBytes, limitBytes }) => usageBytes - (limitBytes ?? 0));
  return totalBytesOf(groups) - sharedBytes - sum(unreached);
}
