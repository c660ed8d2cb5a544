import type { Amounts, Pod, Resources } from "./pod.ts";

/**
 * The pod as it is sent to a test node, which has few CPUs. CPU amounts shrink to tokens
 * that keep the QoS class: what was equal stays equal, and what differed still differs.
 */
export function deployedPod(pod: Pod): Pod {
  return {
    ...pod,
    containers: pod.containers.map((container) => ({ ...container, resources: withTokenCpu(container.resources, 1) })),
    ...(pod.resources && { resources: withTokenCpu(pod.resources, 2 * pod.containers.length) }),
  };
}

function withTokenCpu({ requests, limits }: Resources, token: number): Resources {
  const replace = (amounts: Amounts, cpu: number): Amounts => (amounts.cpu ? { ...amounts, cpu } : amounts);
  return {
    requests: replace(requests, token),
    limits: replace(limits, limits.cpu === requests.cpu ? token : token + 1),
  };
}
