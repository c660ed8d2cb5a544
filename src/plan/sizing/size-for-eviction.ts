import { type Pod, podMemoryRequest } from "../../kubernetes/pod.ts";
import { sum } from "../../util/numbers.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { type Candidates, holdUnderLimit, type ProcessGroup } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import { type Capabilities, NODE_BASE_BYTES, workloadFootprintBytes } from "../capabilities.ts";
import type { Skip } from "../plan.ts";
import { withScaledMemory, withTokenCpu } from "./deployed-pod.ts";
import { ROUND_FACTORS } from "./scaling.ts";
import type { Sizing } from "./size-for-oom.ts";

/** The kubelet does not count huge pages as used, so this node has none. */
const NODE_BYTES = 3 * GiB;
/** At the kubelet's default of 100Mi, the kernel kills first. */
const THRESHOLD_BYTES = 400 * MiB;
export const HELD_AVAILABLE_BYTES = 300 * MiB;
const USABLE_BYTES = NODE_BYTES - NODE_BASE_BYTES - THRESHOLD_BYTES - 100 * MiB;
/** The runtime needs this much to start a container. */
const SMALLEST_LIMIT_BYTES = 6 * MiB;

/** Requests, limits and usage share one factor. The kubelet's order is the same at any. */
export function sizeForEviction(
  workload: Workload,
  { containers }: Candidates,
  capabilities: Capabilities,
): Sizing | Skip {
  if (capabilities.sizing === "fixed")
    return {
      skipped: `on ${capabilities.cluster}, memory.available is the whole engine's, which must not run short. Use vm`,
      isUnsupported: true,
    };
  if (workload.pods.some(({ overheadMemoryBytes }) => overheadMemoryBytes))
    return { skipped: "the node has no runtime class to give a pod its overhead", isUnsupported: true };

  // The kubelet sees only what a container uses in all.
  const groupsAt = (factor: number): ProcessGroup[] =>
    containers.flatMap(({ id, usageBytes, limitBytes, oomScoreAdj }) => {
      const bytes = Math.max(SMALLEST_PROCESS_BYTES, Math.floor(usageBytes * factor));
      return holdUnderLimit(
        [{ id, container: id, count: 1, steadyBytes: bytes, bytes, oomScoreAdj }],
        limitBytes && limitBytes * factor,
      );
    });
  const requestedBytes = sum(workload.pods.map(podMemoryRequest));
  const factor = ROUND_FACTORS.find(
    (one) =>
      requestedBytes * one <= NODE_BYTES - THRESHOLD_BYTES &&
      workloadFootprintBytes(workload.pods.length, groupsAt(one)) <= USABLE_BYTES,
  );
  const pods = workload.pods.map((pod) => withScaledMemory(withTokenCpu(pod), factor ?? 0));
  if (!factor || pods.some(hasTinyLimit))
    return { skipped: "at any factor that fits the node, a container is too small to run" };

  const groups = groupsAt(factor);
  return {
    method: "scaled",
    factor,
    node: { nodeMemoryBytes: NODE_BYTES, groupKill: true, evictionThresholdBytes: THRESHOLD_BYTES },
    domain: { kind: "node", totalBytes: NODE_BYTES },
    pods,
    groups,
    footprintBytes: workloadFootprintBytes(pods.length, groups),
  };
}

function hasTinyLimit({ containers, resources }: Pod): boolean {
  return [resources, ...containers.map((container) => container.resources)].some(
    (one) => one?.limits.memory && one.limits.memory < SMALLEST_LIMIT_BYTES,
  );
}
