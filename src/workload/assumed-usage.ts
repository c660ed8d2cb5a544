import { type Container, containerId, effectiveMemoryRequest, type Pod, runningContainers } from "../kubernetes/pod.ts";
import { sum } from "../util/numbers.ts";
import { MiB } from "../util/quantity.ts";
import { equalProcesses, type Usage, usageBytesOf, type Workload } from "./workload.ts";

/** The stress program's own code and stack. */
export const SMALLEST_PROCESS_BYTES = MiB;
const USAGE_WITHOUT_REQUEST_BYTES = 16 * MiB;
const ASSUMED_SHARE = 0.9;

/** The process count, reduced if the size is too small for that many processes. */
export function atMostProcesses(totalBytes: number, count: number): Usage {
  return equalProcesses(totalBytes, Math.max(1, Math.min(count, Math.floor(totalBytes / SMALLEST_PROCESS_BYTES))));
}

/** The assumed usage is never so large that it displaces the stated usage of the pod's other containers. */
export function assumeUsage(workload: Workload, pod: Pod, container: Container): Usage {
  const unstatedCount = runningContainers(pod).filter((one) => !workload.usage.has(containerId(pod, one))).length;
  const roomBytes = Math.min(podRoomBytes(workload, pod) / unstatedCount, mostBytesOf(workload, pod, container));
  const requestBytes = effectiveMemoryRequest(pod, container);
  const wantedBytes = requestBytes > 0 ? ASSUMED_SHARE * requestBytes : USAGE_WITHOUT_REQUEST_BYTES;
  const bytes = Math.max(SMALLEST_PROCESS_BYTES, Math.floor(Math.min(wantedBytes, ASSUMED_SHARE * roomBytes)));
  const count = workload.processCounts.get(containerId(pod, container));
  return { ...atMostProcesses(bytes, count ?? 1), isCountAssumed: count === undefined };
}

/** What limits allow a container with no stated size. Infinite where it has none. */
export function mostBytesOf(workload: Workload, pod: Pod, container: Container): number {
  return Math.min(container.resources.limits.memory || Number.POSITIVE_INFINITY, podRoomBytes(workload, pod));
}

function podRoomBytes({ usage }: Workload, pod: Pod): number {
  const stated = runningContainers(pod).flatMap((one) => usage.get(containerId(pod, one)) ?? []);
  return (pod.resources?.limits.memory || Number.POSITIVE_INFINITY) - sum(stated.map(usageBytesOf));
}
