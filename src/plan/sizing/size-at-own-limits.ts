import { totalMemoryRequest } from "../../kubernetes/pod.ts";
import type { ProcessGroup } from "../../model/kill.ts";
import { groupBy } from "../../util/group-by.ts";
import { roundDown, sum } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { type Candidates, overrunsLimit, processCountOf, totalBytesOf } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import {
  type Capabilities,
  type FixedSizeCapabilities,
  type TrueSizeCapabilities,
  workloadFootprintBytes,
} from "../capabilities.ts";
import type { Skip } from "../plan.ts";
import { blockBytesOf, methodOf, reservationsOf, withAliasing } from "./aliasing.ts";
import { withTokenCpu } from "./deployed-pod.ts";
import { roomUnder, whyPodsDoNotFit } from "./pods-cgroup.ts";
import type { Sizing } from "./size-for-oom.ts";

/** Enough to be sure of running into a limit. */
const OVERSHOOT_BYTES = 8 * MiB;
/** The end of a burst that is really touched, where the rest is aliased. */
const REAL_BURST_BYTES = 64 * MiB;

/** Limits by the id of the container that runs into each. */
type Limits = ReadonlyMap<string, number>;
type Deployment = Omit<Sizing, "node" | "domain">;

/**
 * In such a kill, the kernel's total is the container's limit. So the trial is true-size on any node that has enough
 * memory.
 */
export function sizeAtOwnLimits(workload: Workload, candidates: Candidates, capabilities: Capabilities): Sizing | Skip {
  const { groupKill } = workload;
  const limits = new Map(
    candidates.containers.filter(overrunsLimit).map(({ id, limitBytes }) => [id, limitBytes ?? 0]),
  );
  const nodeMemoryBytes = roundDown(workload.nodeMemoryBytes, capabilities.kernel.pageBytes);
  const domain = { kind: "container", totalBytes: nodeMemoryBytes } as const;
  const real = deploy(
    workload,
    candidates.groups.map((group) => cutAtLimit(group, limits)),
    limits,
  );
  if (capabilities.sizing === "fixed")
    return whyNotOnFixedNode(real, capabilities) ?? { ...real, node: { groupKill }, domain };

  const fits = real.footprintBytes <= capabilities.realMemoryBytes;
  const deployed = fits ? real : deploy(workload, aliasUpToLimits(candidates.groups, limits), limits);
  const node = { nodeMemoryBytes, groupKill, ...(capabilities.sharedKernel && { podsLimitBytes: nodeMemoryBytes }) };
  return whyNotAtTrueSize(deployed, nodeMemoryBytes, capabilities) ?? { ...deployed, node, domain };
}

function cutAtLimit(group: ProcessGroup, limits: Limits): ProcessGroup {
  return { ...group, bytes: Math.min(group.bytes, (limits.get(group.container) ?? group.bytes) + OVERSHOOT_BYTES) };
}

function deploy({ pods }: Workload, groups: ProcessGroup[], limits: Limits): Deployment {
  const reservations = reservationsOf(
    groups.filter(({ container }) => limits.has(container)),
    Infinity,
  );
  const others = groups.map((group) => (limits.has(group.container) ? { ...group, bytes: 0, aliasedBytes: 0 } : group));
  const underLimitsBytes = sum([...limits.values()]) - sum(Object.values(reservations));
  return {
    method: methodOf(groups),
    pods: pods.map(withTokenCpu),
    groups,
    footprintBytes:
      workloadFootprintBytes(pods.length, others) + underLimitsBytes + blockBytesOf(groups) - blockBytesOf(others),
    reservations,
  };
}

/**
 * Only real pages can run into a limit. So a burst starts just below the limit, and the memory up to that point is
 * aliased and reserved.
 */
function aliasUpToLimits(groups: readonly ProcessGroup[], limits: Limits): ProcessGroup[] {
  return [...groupBy(groups, ({ container }) => container)].flatMap(([container, own]) => {
    const limitBytes = limits.get(container);
    if (limitBytes === undefined) return own.map((group) => withAliasing(group));
    const steadyBytes = sum(own.map((group) => group.count * group.steadyBytes));
    const allGrowthBytes = totalBytesOf(own) - steadyBytes;
    // Each process's resident size includes its program, for which the cgroup is charged at most once.
    const sharedBytes = processCountOf(own) * MiB;
    const sizeAt = (totalBytes: number, group: ProcessGroup): number => {
      const share = Math.min(1, Math.max(0, totalBytes - steadyBytes) / allGrowthBytes);
      return Math.floor(group.steadyBytes + share * (group.bytes - group.steadyBytes));
    };
    return own.map((group) => {
      const startBytes = sizeAt(limitBytes - REAL_BURST_BYTES - sharedBytes, group);
      const bytes = sizeAt(limitBytes + OVERSHOOT_BYTES + sharedBytes, group);
      return withAliasing({ ...group, steadyBytes: startBytes, bytes }, startBytes);
    });
  });
}

function whyNotOnFixedNode(
  { pods, footprintBytes }: Deployment,
  { usableBytes }: FixedSizeCapabilities,
): Skip | undefined {
  const neededBytes = Math.max(footprintBytes, totalMemoryRequest(pods));
  if (neededBytes <= usableBytes) return undefined;
  return {
    skipped: `its limits are not scaled, and it needs ${formatBytes(neededBytes)} where ${formatBytes(usableBytes)} is free. Use vm`,
  };
}

function whyNotAtTrueSize(
  deployed: Deployment,
  nodeBytes: number,
  capabilities: TrueSizeCapabilities,
): Skip | undefined {
  const chargedBytes = deployed.footprintBytes + sum(Object.values(deployed.reservations ?? {}));
  if (chargedBytes > roomUnder(nodeBytes, capabilities))
    return {
      skipped: `its limits leave the node's own pods no room in ${formatBytes(nodeBytes)}. Give a larger --node-memory`,
    };
  return whyPodsDoNotFit(deployed.footprintBytes, nodeBytes, capabilities);
}
