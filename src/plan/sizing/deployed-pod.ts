import { type Container, containerId, type Pod, type ResourceName, type Resources } from "../../kubernetes/pod.ts";
import type { ProcessGroup } from "../../model/kill.ts";
import { roundUp, sum } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { totalBytesOf } from "../../workload/candidates.ts";

/** Enough for the runtime to start a container in, and for the kernel's bookkeeping. */
const LIMIT_HEADROOM_BYTES = 24 * MiB;
const PAGE_TABLE_ALLOWANCE = 1.01;

/** The pod as it is sent to a test node, which has few CPUs and no DRA driver. */
export function withTokenCpu(pod: Pod): Pod {
  const count = pod.containers.length;
  const containers = pod.containers.map(({ name, role, resources }) => ({ name, role, resources }));
  return replaceAmounts({ ...pod, containers }, "cpu", () => ({ below: 1, limit: 2 }), {
    below: 2 * count,
    limit: 2 * count + 1,
  });
}

/**
 * The pod as it is sent to a scaled node. Its requests only have to be admitted, and its limits must not be reached.
 */
export function withTokenMemory(pod: Pod, groups: readonly ProcessGroup[]): Pod {
  const limitOf = (container: Container): number => {
    const heldBytes = totalBytesOf(groups.filter((group) => group.container === containerId(pod, container)));
    return roundUp(heldBytes * PAGE_TABLE_ALLOWANCE + LIMIT_HEADROOM_BYTES, MiB);
  };
  const allBytes = sum(pod.containers.map(limitOf));
  return replaceAmounts(pod, "memory", (container) => ({ below: MiB, limit: limitOf(container) }), {
    below: allBytes,
    limit: allBytes + MiB,
  });
}

/** A limit, and the request to use where it must differ from the limit. */
interface Tokens {
  limit: number;
  below: number;
}

/** Keeps the QoS class: what was zero or absent stays so, what was equal stays equal, and what differed still differs. */
function replaceAmounts(
  pod: Pod,
  name: ResourceName,
  tokensOf: (container: Container) => Tokens,
  podTokens: Tokens,
): Pod {
  const replace = ({ requests, limits }: Resources, { limit, below }: Tokens): Resources => ({
    requests: requests[name] ? { ...requests, [name]: requests[name] === limits[name] ? limit : below } : requests,
    limits: limits[name] ? { ...limits, [name]: limit } : limits,
  });
  return {
    ...pod,
    containers: pod.containers.map((container) => ({
      ...container,
      resources: replace(container.resources, tokensOf(container)),
    })),
    ...(pod.resources && { resources: replace(pod.resources, podTokens) }),
  };
}
