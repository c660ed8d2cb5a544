import { groupBy } from "../util/group-by.ts";
import { sum } from "../util/numbers.ts";
import type { Container, Pod } from "./pod.ts";

/** The node memory behind one entry of a pod's `status.nodeAllocatableResourceClaimStatuses`. */
export interface DraClaim {
  containers: readonly string[];
  mappingBytes?: number;
  perPodOverheadBytes?: number;
  perContainerOverheadBytes?: number;
}

/** The pod as a kubelet with the gate DRANodeAllocatableResources sees it. */
export function withDraClaims(pod: Pod, claims: readonly DraClaim[]): Pod {
  const uses = claims.flatMap((claim) => [...new Set(claim.containers)].map((name) => ({ name, claim })));
  const byContainer = groupBy(uses, ({ name }) => name);
  const containers = pod.containers.map((container): Container => {
    const own = byContainer.get(container.name)?.map(({ claim }) => claim);
    if (!own) return container;
    return {
      ...container,
      draMemoryBytes: sum(own.map((claim) => claimedBytes(claim, claim.containers.length))),
      draLimitBytes: sum(own.map((claim) => claimedBytes(claim, 1))),
    };
  });
  return { ...pod, containers };
}

/**
 * What DRA claims add to a container's own limit. If only the container's share is known, the claims are assumed to be
 * unshared.
 */
export function draLimitBytesOf(container: Container): number {
  return container.draLimitBytes ?? container.draMemoryBytes ?? 0;
}

function claimedBytes(claim: DraClaim, sharers: number): number {
  const { mappingBytes = 0, perPodOverheadBytes = 0, perContainerOverheadBytes = 0 } = claim;
  return Math.trunc(mappingBytes / sharers) + Math.trunc(perPodOverheadBytes / sharers) + perContainerOverheadBytes;
}
