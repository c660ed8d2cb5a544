import { aliasToFit } from "./aliasing.ts";
import { type Contenders, overrunsLimit, type ProcessGroup } from "./contenders.ts";
import { withTokenCpu, withTokenMemory } from "./deployed-pod.ts";
import { roundDown, sum } from "./numbers.ts";
import type { Plan, Skip } from "./plan.ts";
import { podMemoryRequest } from "./pod.ts";
import { formatBytes, GiB, MiB } from "./quantity.ts";
import { type Contest, chooseScaling, scaleGroups } from "./scaling.ts";
import {
  type FixedSizeTestbed,
  NODE_BASE_BYTES,
  type Testbed,
  type TrueSizeTestbed,
  workloadFootprintBytes,
} from "./testbed.ts";
import { oomTotalBytes, type Workload } from "./workload.ts";

/** How a workload is put on a node for the kernel to choose from, or why it cannot be. */
export type Staging =
  Pick<Plan, "method" | "factor" | "node" | "domain" | "trigger" | "pods" | "groups" | "footprintBytes"> | Skip;

/** For the helper, and so that the OOM comes when the filler asks for it and not before. */
export const SQUEEZE_ROOM_BYTES = 128 * MiB;
/** Enough to be sure of running into a limit. */
const OVERSHOOT_BYTES = 8 * MiB;

/** `siblings` are the same workload under the run's other formulas, which must share any stand-in factor. */
export function stage(
  workload: Workload,
  contenders: Contenders,
  siblings: readonly Contenders[],
  testbed: Testbed,
): Staging {
  if (workload.domain === "container") return stageAtOwnLimits(workload, contenders, testbed);
  if (testbed.sizing === "fixed") return stageScaled(workload, contenders, siblings, testbed, {});
  const atTrueSize = stageAtTrueSize(workload, contenders, testbed);
  if (atTrueSize) return atTrueSize;
  // A cgroup is charged only for real memory, so neither ballast nor aliasing can fill a large one.
  const totalBytes = testbed.realMemoryBytes;
  const small = { ...testbed, sizing: "fixed", totalBytes, usableBytes: totalBytes - SQUEEZE_ROOM_BYTES } as const;
  return stageScaled(workload, contenders, siblings, small, {
    memoryBytes: totalBytes + GiB,
    podsLimitBytes: totalBytes,
  });
}

function stageAtTrueSize(
  workload: Workload,
  contenders: Contenders,
  { kernel, realMemoryBytes }: TrueSizeTestbed,
): Staging | undefined {
  const { groupKill, pods } = workload;
  const memoryBytes = roundDown(workload.nodeMemoryBytes, kernel.pageBytes);
  const groups = aliasToFit(contenders.groups, realMemoryBytes);
  const footprintBytes = workloadFootprintBytes(pods.length, groups);
  const method = groups.some(({ aliasedBytes }) => aliasedBytes) ? "aliased" : "true-size";
  const common = {
    method,
    trigger: { kind: "squeeze" },
    pods: pods.map(withTokenCpu),
    groups,
    footprintBytes,
  } as const;
  if (workload.podsLimitBytes === undefined) {
    // Swap counts in the kernel's total as memory does, and the helper sets the scores.
    const totalBytes = roundDown(oomTotalBytes(workload), kernel.pageBytes);
    return { ...common, node: { memoryBytes: totalBytes, groupKill }, domain: { kind: "node", totalBytes } };
  }
  const podsLimitBytes = roundDown(workload.podsLimitBytes, kernel.pageBytes);
  if (podsLimitBytes > Math.min(realMemoryBytes, memoryBytes - NODE_BASE_BYTES - SQUEEZE_ROOM_BYTES)) return undefined;
  return {
    ...common,
    node: { memoryBytes, podsLimitBytes, groupKill },
    domain: { kind: "pods", totalBytes: podsLimitBytes },
  };
}

function stageScaled(
  workload: Workload,
  contenders: Contenders,
  siblings: readonly Contenders[],
  testbed: FixedSizeTestbed,
  node: Omit<Plan["node"], "groupKill">,
): Staging {
  if (workload.outside.length > 0)
    return {
      skipped: "processes outside any pod take no part in an OOM of the pods' cgroup. Use vm",
      isUnsupported: true,
    };
  const contestOf = ({ groups, statedGroups }: Contenders): Contest => ({
    totalBytes: oomTotalBytes(workload),
    podCount: workload.pods.length,
    groups,
    statedGroups,
    deathCount: workload.expect?.order?.length ?? 1,
  });
  const scaling = chooseScaling(contestOf(contenders), siblings.map(contestOf), testbed);
  if ("skipped" in scaling) return scaling;
  const groups = scaleGroups(contenders.groups, scaling.factor);
  return {
    ...scaling,
    node: { ...node, groupKill: workload.groupKill },
    domain: { kind: "pods", totalBytes: testbed.totalBytes },
    trigger: { kind: "squeeze" },
    pods: workload.pods.map((pod) => withTokenMemory(withTokenCpu(pod), groups)),
    groups,
    footprintBytes: workloadFootprintBytes(workload.pods.length, groups),
  };
}

/** The kernel's total is then the container's limit, so this is true size on any node that has the room. */
function stageAtOwnLimits(
  { pods, groupKill, nodeMemoryBytes }: Workload,
  contenders: Contenders,
  testbed: Testbed,
): Staging {
  const limits = new Map(
    contenders.containers.filter(overrunsLimit).map(({ id, limitBytes }) => [id, limitBytes ?? 0]),
  );
  const atMost = (group: ProcessGroup, bytes: number): ProcessGroup => ({
    ...group,
    bytes: Math.min(group.bytes, bytes),
  });
  const groups = contenders.groups.map((group) =>
    atMost(group, (limits.get(group.container) ?? group.bytes) + OVERSHOOT_BYTES),
  );
  const steady = groups.map((group) => (limits.has(group.container) ? atMost(group, 0) : group));
  const footprintBytes = workloadFootprintBytes(pods.length, steady) + sum([...limits.values()]);
  const neededBytes = Math.max(footprintBytes, sum(pods.map(podMemoryRequest)));
  if (testbed.sizing === "fixed" && neededBytes > testbed.usableBytes) {
    return {
      skipped: `its limits are not scaled, and it needs ${formatBytes(neededBytes)} where ${formatBytes(testbed.usableBytes)} is free. Use vm`,
    };
  }
  const memoryBytes = roundDown(nodeMemoryBytes, testbed.kernel.pageBytes);
  return {
    method: "true-size",
    node: testbed.sizing === "fixed" ? { groupKill } : { memoryBytes, groupKill },
    domain: { kind: "container", totalBytes: memoryBytes },
    trigger: { kind: "limit" },
    pods: pods.map(withTokenCpu),
    groups,
    footprintBytes,
  };
}
