import { roundDown } from "../../util/numbers.ts";
import { GiB } from "../../util/quantity.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { oomTotalBytes, type Workload } from "../../workload/workload.ts";
import {
  type Capabilities,
  type FixedSizeCapabilities,
  NODE_BASE_BYTES,
  SQUEEZE_ROOM_BYTES,
  type TrueSizeCapabilities,
  workloadFootprintBytes,
} from "../capabilities.ts";
import type { Plan, Skip } from "../plan.ts";
import { aliasToFit } from "./aliasing.ts";
import { withTokenCpu, withTokenMemory } from "./deployed-pod.ts";
import { chooseScaling, scaleGroups, type UnscaledOom } from "./scaling.ts";
/** How a workload is put on a test node. */
export type Sizing = Pick<Plan, "method" | "factor" | "node" | "domain" | "pods" | "groups" | "footprintBytes">;

/** `siblings` are the same workload under the run's other formulas, which must share any stand-in factor. */
export function sizeForOom(
  workload: Workload,
  candidates: Candidates,
  siblings: readonly Candidates[],
  capabilities: Capabilities,
): Sizing | Skip {
  if (capabilities.sizing === "fixed") return scaled(workload, candidates, siblings, capabilities, {});
  const unscaled = atTrueSize(workload, candidates, capabilities);
  if (unscaled) return unscaled;
  // A cgroup is charged only for real memory, so neither huge pages nor aliasing can fill a large one.
  const totalBytes = capabilities.realMemoryBytes;
  const small = { ...capabilities, sizing: "fixed", totalBytes, usableBytes: totalBytes - SQUEEZE_ROOM_BYTES } as const;
  return scaled(workload, candidates, siblings, small, {
    nodeMemoryBytes: totalBytes + GiB,
    podsLimitBytes: totalBytes,
  });
}

function atTrueSize(
  workload: Workload,
  candidates: Candidates,
  { kernel, realMemoryBytes }: TrueSizeCapabilities,
): Sizing | undefined {
  const { groupKill, pods } = workload;
  const memoryBytes = roundDown(workload.nodeMemoryBytes, kernel.pageBytes);
  const groups = aliasToFit(candidates.groups, realMemoryBytes);
  const footprintBytes = workloadFootprintBytes(pods.length, groups);
  const method = groups.some(({ aliasedBytes }) => aliasedBytes) ? "aliased" : "true-size";
  const common = {
    method,
    pods: pods.map(withTokenCpu),
    groups,
    footprintBytes,
  } as const;
  if (workload.podsLimitBytes === undefined) {
    // Swap counts in the kernel's total as memory does, and the helper sets the oom_score_adj values.
    const totalBytes = roundDown(oomTotalBytes(workload), kernel.pageBytes);
    return { ...common, node: { nodeMemoryBytes: totalBytes, groupKill }, domain: { kind: "node", totalBytes } };
  }
  const podsLimitBytes = roundDown(workload.podsLimitBytes, kernel.pageBytes);
  if (podsLimitBytes > Math.min(realMemoryBytes, memoryBytes - NODE_BASE_BYTES - SQUEEZE_ROOM_BYTES)) return undefined;
  return {
    ...common,
    node: { nodeMemoryBytes: memoryBytes, podsLimitBytes, groupKill },
    domain: { kind: "pods", totalBytes: podsLimitBytes },
  };
}

function scaled(
  workload: Workload,
  candidates: Candidates,
  siblings: readonly Candidates[],
  capabilities: FixedSizeCapabilities,
  node: Omit<Plan["node"], "groupKill">,
): Sizing | Skip {
  if (workload.outside.length > 0)
    return {
      skipped: "processes outside any pod take no part in an OOM of the pods' cgroup. Use vm",
      isUnsupported: true,
    };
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
    node: { ...node, groupKill: workload.groupKill },
    domain: { kind: "pods", totalBytes: capabilities.totalBytes },
    pods: workload.pods.map((pod) => withTokenMemory(withTokenCpu(pod), groups)),
    groups,
    footprintBytes: workloadFootprintBytes(workload.pods.length, groups),
  };
}
