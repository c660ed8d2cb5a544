import { z } from "zod";
import { highest, sum } from "../util/numbers.ts";

export const RESOURCE_NAMES = ["memory", "cpu"] as const;
export type ResourceName = (typeof RESOURCE_NAMES)[number];

export const QOS_CLASSES = ["Guaranteed", "Burstable", "BestEffort"] as const;

/** Bytes and millicores. An absent amount and a zero one are defaulted differently. */
const amountsSchema = z.object({ memory: z.number().optional(), cpu: z.number().optional() });
const resourcesSchema = z.object({ requests: amountsSchema, limits: amountsSchema });

const containerSchema = z.object({
  name: z.string(),
  role: z.enum(["regular", "init", "sidecar"]),
  resources: resourcesSchema,
  /** The container states a memory limit and no request, so its request changes with its limit. */
  isRequestTheLimit: z.literal(true).optional(),
  /** From the Pod's status. Without one, all but the ordinary init containers run. */
  isRunning: z.boolean().optional(),
  /** Its share of the node's memory that DRA claims have allocated. It counts as requested. */
  draMemoryBytes: z.number().optional(),
  /** The full memory of the container's DRA claims. Any one of the containers that share a claim may use all of it. */
  draLimitBytes: z.number().optional(),
});

export const storedPodSchema = z.object({
  name: z.string(),
  /** Init containers and sidecars come first, in the order in which they start. */
  containers: z.array(containerSchema),
  resources: resourcesSchema.optional(),
  /** What the runtime class adds. */
  overheadMemoryBytes: z.number().optional(),
  /** The default is Always. Only a live trial restarts containers. */
  restartPolicy: z.enum(["OnFailure", "Never"]).optional(),
  priority: z.number(),
  priorityClassName: z.string().optional(),
  /** The class in the Pod's status, which its kubelet uses. It is set only if the resources give another class. */
  statusQosClass: z.enum(QOS_CLASSES).optional(),
});

export type Amounts = z.infer<typeof amountsSchema>;
export type Resources = z.infer<typeof resourcesSchema>;
export type Container = z.infer<typeof containerSchema>;
export type Pod = z.infer<typeof storedPodSchema>;

export const HIGHEST_USER_PRIORITY = 1_000_000_000;
export const SYSTEM_PRIORITIES: ReadonlyMap<string, number> = new Map([
  ["system-cluster-critical", 2_000_000_000],
  ["system-node-critical", 2_000_001_000],
]);

export function containerId(pod: Pod, container: Pick<Container, "name">): string {
  return `${pod.name}/${container.name}`;
}

export function podNameOf(id: string): string {
  return id.split("/", 1)[0] ?? id;
}

export function runningContainers(pod: Pod): Container[] {
  return pod.containers.filter(({ isRunning, role }) => isRunning ?? role !== "init");
}

export function isCritical(pod: Pod): boolean {
  return pod.priority >= 2_000_000_000;
}

/** The most that the containers request at any one time. */
export function aggregateRequest(pod: Pod, resource: ResourceName): number {
  const request = (container: Container): number => container.resources.requests[resource] ?? 0;
  const peaks = [sum(pod.containers.filter(({ role }) => role !== "init").map(request))];
  let startedSidecars = 0;
  for (const container of pod.containers) {
    if (container.role === "sidecar") startedSidecars += request(container);
    if (container.role === "init") peaks.push(startedSidecars + request(container));
  }
  return highest(peaks);
}

/** What a node must have room for to admit the pod. */
export function podMemoryRequest(pod: Pod): number {
  return (pod.resources?.requests.memory ?? aggregateRequest(pod, "memory")) + (pod.overheadMemoryBytes ?? 0);
}

export function podCpuRequest(pod: Pod): number {
  return pod.resources?.requests.cpu ?? aggregateRequest(pod, "cpu");
}

/** What the kubelet compares a pod's usage with when it evicts. */
export function evictionRequestBytes(pod: Pod): number {
  const isSetForPod = Object.keys({ ...pod.resources?.requests, ...pod.resources?.limits }).length > 0;
  const requestBytes = isSetForPod ? (pod.resources?.requests.memory ?? 0) : aggregateRequest(pod, "memory");
  return requestBytes > 0 ? requestBytes + (pod.overheadMemoryBytes ?? 0) : 0;
}

/** Callers ask once for each container, and a pod never changes. */
const shareBytesByPod = new WeakMap<Pod, number>();

/** Each container's share of what the pod requests beyond its containers and their DRA claims. */
export function podLevelShareBytes(pod: Pod): number {
  const podRequest = pod.resources?.requests.memory;
  if (!podRequest) return 0;
  const known = shareBytesByPod.get(pod);
  if (known !== undefined) return known;
  const draBytes = sum(pod.containers.map(({ draMemoryBytes = 0 }) => draMemoryBytes));
  const bytes = Math.trunc(
    Math.max(0, podRequest - aggregateRequest(pod, "memory") - draBytes) / pod.containers.length,
  );
  shareBytesByPod.set(pod, bytes);
  return bytes;
}

/** The container's own request, its DRA share and its pod-level share. */
export function effectiveMemoryRequest(pod: Pod, container: Container): number {
  return memoryRequestWithShare(container, podLevelShareBytes(pod));
}

export function memoryRequestWithShare(container: Container, shareBytes: number): number {
  return (container.resources.requests.memory ?? 0) + (container.draMemoryBytes ?? 0) + shareBytes;
}

export function effectiveMemoryLimit(pod: Pod, container: Container): number | undefined {
  return container.resources.limits.memory || pod.resources?.limits.memory || undefined;
}

/** The pod with the requests that the API server fills in before any kubelet sees it. */
export function withDefaultRequests(pod: Pod): Pod {
  const containers = pod.containers.map((container) => {
    const { requests, limits } = container.resources;
    const isDefaulted = requests.memory === undefined && limits.memory !== undefined;
    return {
      ...container,
      resources: { requests: { ...limits, ...requests }, limits },
      ...(isDefaulted && { isRequestTheLimit: true as const }),
    };
  });
  const defaulted = { ...pod, containers };
  if (!pod.resources || Object.keys(pod.resources.limits).length === 0) return defaulted;
  const { limits } = pod.resources;
  const aggregates = RESOURCE_NAMES.filter((name) =>
    containers.some(({ resources }) => name in resources.requests),
  ).map((name) => [name, aggregateRequest(defaulted, name)]);
  const requests = { ...limits, ...Object.fromEntries(aggregates), ...pod.resources.requests };
  return { ...defaulted, resources: { requests, limits } };
}

/** What a node must have free to admit them all. */
export function totalMemoryRequest(pods: readonly Pod[]): number {
  return sum(pods.map(podMemoryRequest));
}
