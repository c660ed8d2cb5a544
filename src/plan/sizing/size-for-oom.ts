import type { ProcessGroup } from "../../model/kill.ts";
import { roundDown } from "../../util/numbers.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { oomTotalBytes, type Workload } from "../../workload/workload.ts";
import {
  type Capabilities,
  type FixedSizeCapabilities,
  nodeOwnBytes,
  processBytesWithin,
  SPARED_BYTES,
  SQUEEZE_ROOM_BYTES,
  type TrueSizeCapabilities,
  workloadFootprintBytes,
} from "../capabilities.ts";
import type { Plan, Skip } from "../plan.ts";
import { aliasToFit, methodOf, reservationsOf } from "./aliasing.ts";
import { withTokenCpu, withTokenMemory } from "./deployed-pod.ts";
import { roomUnder, whyPodsDoNotFit } from "./pods-cgroup.ts";
import { chooseScaling, scaleGroups, type UnscaledOom } from "./scaling.ts";

/** How a workload is put on a test node. */
export type Sizing = Pick<
  Plan,
  "method" | "factor" | "node" | "domain" | "pods" | "groups" | "footprintBytes" | "reservations"
>;

/** `siblings` are the same workload under the run's other formulas, which share a stand-in factor if they can. */
export function sizeForOom(
  workload: Workload,
  candidates: Candidates,
  siblings: readonly Candidates[],
  capabilities: Capabilities,
): Sizing | Skip {
  const isMachine = capabilities.sizing === "true-size" && workload.nodeMemoryBytes <= capabilities.largestMachineBytes;
  if (isMachine && workload.podsLimitBytes === undefined) return onWholeNode(workload, candidates, capabilities);
  if (workload.outside.length > 0)
    return {
      skipped:
        "processes outside any pod take no part in an OOM of the pods' cgroup. Use vm or kernel, with Linux 6.7 or later",
      isUnsupported: true,
    };
  return capabilities.sizing === "fixed"
    ? scaled(workload, candidates, siblings, capabilities)
    : underPodsLimit(workload, candidates, capabilities);
}

function onWholeNode(
  workload: Workload,
  candidates: Candidates,
  { kernel, realMemoryBytes }: TrueSizeCapabilities,
): Sizing {
  const nodeMemoryBytes = roundDown(workload.nodeMemoryBytes, kernel.pageBytes);
  const swapBytes = roundDown(workload.swapBytes, kernel.pageBytes);
  return {
    ...deploy(workload, aliasToFit(candidates, realMemoryBytes)),
    node: { nodeMemoryBytes, ...(swapBytes > 0 && { swapBytes }), groupKill: workload.groupKill },
    domain: { kind: "node", totalBytes: nodeMemoryBytes + swapBytes },
  };
}

/**
 * The kernel computes badness from a cgroup's limit as it does from a node's memory. So the limit can represent a whole
 * node, including its swap.
 */
function underPodsLimit(workload: Workload, candidates: Candidates, capabilities: TrueSizeCapabilities): Sizing | Skip {
  const { kernel, realMemoryBytes, sharedKernel, hasKubelet } = capabilities;
  const podsLimitBytes = roundDown(oomTotalBytes(workload), kernel.pageBytes);
  const nodeMemoryBytes = Math.max(podsLimitBytes, roundDown(workload.nodeMemoryBytes, kernel.pageBytes));
  const roomBytes = roomUnder(podsLimitBytes, capabilities);
  const guestRoomBytes = sharedKernel
    ? Infinity
    : nodeMemoryBytes - nodeOwnBytes(workload.pods.length, hasKubelet) - SPARED_BYTES - SQUEEZE_ROOM_BYTES;
  const realBytes = Math.min(roomBytes, guestRoomBytes, realMemoryBytes);
  const groups = aliasToFit(candidates, processBytesWithin(realBytes, workload.pods.length, candidates.groups));
  const deployed = deploy(workload, groups);
  return (
    whyPodsDoNotFit(deployed.footprintBytes, podsLimitBytes, capabilities) ?? {
      ...deployed,
      // Only a kubelet looks at reservations. The kernel ranks by resident size, so smaller reservations do not change
      // the victim.
      ...(hasKubelet &&
        candidates.sharedBytes === undefined && {
          reservations: reservationsOf(groups, roomBytes - deployed.footprintBytes),
        }),
      node: { nodeMemoryBytes, podsLimitBytes, groupKill: workload.groupKill },
      domain: { kind: "pods", totalBytes: podsLimitBytes },
    }
  );
}

function deploy({ pods }: Workload, groups: ProcessGroup[]): Omit<Sizing, "node" | "domain"> {
  return {
    method: methodOf(groups),
    pods: pods.map(withTokenCpu),
    groups,
    footprintBytes: workloadFootprintBytes(pods.length, groups),
  };
}

function scaled(
  workload: Workload,
  candidates: Candidates,
  siblings: readonly Candidates[],
  capabilities: FixedSizeCapabilities,
): Sizing | Skip {
  const unscaledOf = ({ groups, statedGroups }: Candidates): UnscaledOom => ({
    totalBytes: oomTotalBytes(workload),
    podCount: workload.pods.length,
    groups,
    statedGroups,
    deathCount: workload.expect?.order?.length ?? 1,
  });
  const scaling = chooseScaling(unscaledOf(candidates), siblings.map(unscaledOf), capabilities);
  if ("skipped" in scaling) return scaling;
  const groups = scaleGroups(candidates.groups, scaling.factor);
  return {
    ...scaling,
    node: { groupKill: workload.groupKill },
    domain: { kind: "pods", totalBytes: capabilities.totalBytes },
    pods: workload.pods.map((pod) => withTokenMemory(withTokenCpu(pod), groups)),
    groups,
    footprintBytes: workloadFootprintBytes(workload.pods.length, groups),
  };
}
