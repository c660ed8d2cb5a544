import { type Amounts, aggregateRequest, type Container, type Pod, type Resources } from "../../kubernetes/pod.ts";
import { asNewPod } from "../../kubernetes/qos.ts";

/** By container name, the amounts that it gets. The rest stay as they are. */
export type ResourceChange = ReadonlyMap<string, Resources>;

/** A request takes along a limit that it passes, and the pod's own request and limit. */
export function applyChange(running: Pod, change: ResourceChange): Pod {
  const pod = asNewPod(running);
  const containers = pod.containers.map((container): Container => {
    const wanted = change.get(container.name);
    if (!wanted) return container;
    const requests = { ...container.resources.requests, ...wanted.requests };
    const limits = atLeast({ ...container.resources.limits, ...wanted.limits }, requests.memory);
    return { ...container, resources: { requests, limits } };
  });
  if (!pod.resources) return { ...pod, containers };
  const requests = atLeast(pod.resources.requests, aggregateRequest({ ...pod, containers }, "memory"));
  const mostBytes = Math.max(requests.memory ?? 0, ...containers.map(({ resources }) => resources.limits.memory ?? 0));
  return { ...pod, containers, resources: { requests, limits: atLeast(pod.resources.limits, mostBytes) } };
}

function atLeast(amounts: Amounts, bytes = 0): Amounts {
  return amounts.memory && amounts.memory < bytes ? { ...amounts, memory: bytes } : amounts;
}

export function changeOfRequest(name: string, bytes: number): ResourceChange {
  return new Map([[name, { requests: { memory: bytes }, limits: {} }]]);
}
