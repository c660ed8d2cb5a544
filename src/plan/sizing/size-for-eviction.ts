import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { type Pod, totalMemoryRequest } from "../../kubernetes/pod.ts";
import type { ProcessGroup } from "../../model/kill.ts";
import { roundDown, roundUp } from "../../util/numbers.ts";
import { formatBytes, GiB, MiB } from "../../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { type Candidates, listCandidates, totalBytesOf } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import { equalProcesses } from "../../workload/workload.ts";
import { type Capabilities, workloadFootprintBytes } from "../capabilities.ts";
import type { Skip } from "../plan.ts";
import { withTokenCpu } from "./deployed-pod.ts";
import { whyPodsDoNotFit } from "./pods-cgroup.ts";
import type { Sizing } from "./size-for-oom.ts";

/** Well above the kubelet's default of 100Mi, so that the kernel has no cause to kill first. */
const THRESHOLD_BYTES = 400 * MiB;
export const HELD_AVAILABLE_BYTES = 300 * MiB;
/** For the threshold, the node's daemons and a control plane, so that nothing is evicted before the pressure. */
const HEADROOM_BYTES = 2 * GiB;
/** The runtime needs this much to start a container. */
const SMALLEST_LIMIT_BYTES = 6 * MiB;

/**
 * The kubelet sees only what a container's cgroup is charged for. So each container has one small process, and the rest
 * of its usage is reserved.
 */
export function sizeForEviction(workload: Workload, candidates: Candidates, capabilities: Capabilities): Sizing | Skip {
  if (capabilities.sizing === "fixed")
    return { skipped: `an eviction needs a node of true size, but ${capabilities.reason}. Use vm` };
  const skip = whyKubeletCannotRun(workload, capabilities);
  if (skip) return skip;

  const charged = holdInOneProcessEach(workload, candidates);
  const groups = charged.map((group) => ({
    ...group,
    steadyBytes: SMALLEST_PROCESS_BYTES,
    bytes: SMALLEST_PROCESS_BYTES,
  }));
  const pods = workload.pods.map(withTokenCpu);
  const footprintBytes = workloadFootprintBytes(pods.length, groups);

  // The eviction order does not depend on the node's size. So a node that is too full or too large may be resized.
  const { largestNodeBytes, kernel } = capabilities;
  const heldBytes = Math.max(totalBytesOf(charged), totalMemoryRequest(pods));
  if (heldBytes > largestNodeBytes)
    return {
      skipped: `its pods need more than the ${formatBytes(largestNodeBytes)} of the largest test node`,
      isUnsupported: true,
    };
  const totalBytes = Math.max(
    roundDown(Math.min(workload.nodeMemoryBytes, largestNodeBytes), kernel.pageBytes),
    roundUp(heldBytes + footprintBytes + HEADROOM_BYTES, GiB),
  );
  const reserved = charged.filter(({ bytes }) => bytes > SMALLEST_PROCESS_BYTES);
  return (
    whyPodsDoNotFit(footprintBytes, totalBytes, capabilities) ?? {
      method: "true-size",
      node: {
        nodeMemoryBytes: totalBytes,
        podsLimitBytes: totalBytes,
        groupKill: true,
        evictionThresholdBytes: THRESHOLD_BYTES,
      },
      domain: { kind: "node", totalBytes },
      pods,
      groups,
      footprintBytes,
      reservations: Object.fromEntries(reserved.map(({ id, bytes }) => [id, bytes - SMALLEST_PROCESS_BYTES])),
    }
  );
}

/** Why no kubelet of this cluster could evict these pods as a real one would. */
export function whyKubeletCannotRun(workload: Workload, capabilities: Capabilities): Skip | undefined {
  if (!capabilities.hasKubelet)
    return {
      skipped: `only a kubelet evicts, and the ${capabilities.cluster} cluster has none. Use vm or kind`,
      isUnsupported: true,
    };
  if (workload.pods.some(({ overheadMemoryBytes }) => overheadMemoryBytes))
    return { skipped: "the node has no runtime class to give a pod its overhead", isUnsupported: true };
  if (workload.pods.some(hasTinyLimit))
    return {
      skipped: `a container cannot start under a limit below ${formatBytes(SMALLEST_LIMIT_BYTES)}`,
      isUnsupported: true,
    };
  return undefined;
}

/**
 * Memory is kept free under a limit for each process. An eviction trial runs one process in each container, however
 * many are stated.
 */
function holdInOneProcessEach(workload: Workload, { containers }: Candidates): ProcessGroup[] {
  const usage = new Map(containers.map(({ id, usageBytes }) => [id, equalProcesses(usageBytes, 1)]));
  return listCandidates({ ...workload, usage, outside: [] }, legacy).groups;
}

function hasTinyLimit({ containers, resources }: Pod): boolean {
  return [resources, ...containers.map((container) => container.resources)].some(
    (one) => one?.limits.memory && one.limits.memory < SMALLEST_LIMIT_BYTES,
  );
}
