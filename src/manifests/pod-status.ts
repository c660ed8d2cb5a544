import { z } from "zod";
import { bytesSchema, millicoresSchema } from "../input/quantity-schema.ts";
import type { DraClaim } from "../kubernetes/dra.ts";
import { type Amounts, type Pod, RESOURCE_NAMES, type Resources } from "../kubernetes/pod.ts";
import { QOS_CLASSES } from "../kubernetes/qos.ts";
import { groupBy } from "../util/group-by.ts";
import { toAmounts } from "./pod-schema.ts";

const text = z.string().nullish();
const size = bytesSchema.nullish();

const amounts = z.looseObject({ memory: bytesSchema.optional(), cpu: millicoresSchema.optional() }).nullish();
const inForce = {
  resources: z.looseObject({ requests: amounts, limits: amounts }).nullish(),
  allocatedResources: amounts,
};

const present = z.looseObject({}).nullish();
const stateSchema = z
  .looseObject({ running: present, waiting: present, terminated: z.looseObject({ containerID: text }).nullish() })
  .nullish();
const containerStatusesSchema = z
  .array(z.looseObject({ name: z.string(), containerID: text, state: stateSchema, lastState: stateSchema, ...inForce }))
  .nullish();

const claimSchema = z.looseObject({
  containers: z.array(z.string()).nullish(),
  mapping: z.array(z.looseObject({ name: z.string(), quantity: size })).nullish(),
  overhead: z.array(z.looseObject({ name: z.string(), perPod: size, perContainer: size })).nullish(),
  // Kubernetes 1.36 has this field in place of the two above.
  resources: z.looseObject({ memory: size }).nullish(),
});

export const podStatusSchema = z.looseObject({
  phase: z.enum(["Pending", "Running", "Succeeded", "Failed", "Unknown"]).nullish(),
  qosClass: z.enum(QOS_CLASSES).nullish(),
  ...inForce,
  containerStatuses: containerStatusesSchema,
  initContainerStatuses: containerStatusesSchema,
  nodeAllocatableResourceClaimStatuses: z.array(claimSchema).nullish(),
});

export type PodStatus = z.output<typeof podStatusSchema>;

/**
 * Applies a Pod's status to it. The spec alone would include containers that have stopped, and resizes that were not
 * granted.
 */
export function withStatus(pod: Pod, status: PodStatus): Pod {
  const statuses = groupBy(
    [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])],
    ({ name }) => name,
  );
  // The kubelet starts no regular container before every init container has ended.
  const isInitialized = status.containerStatuses?.some(({ state }) => state?.running) ?? false;
  const containers = pod.containers.map((container) => {
    const own = statuses.get(container.name)?.[0];
    const { running, waiting, terminated } = own?.state ?? {};
    const isKnown = Boolean(running ?? waiting ?? terminated) || status.phase === "Pending";
    return {
      ...container,
      resources: resourcesInForce(container.resources, own ?? {}),
      ...(isKnown && { isRunning: Boolean(running) && !(container.role === "init" && isInitialized) }),
    };
  });
  return { ...pod, containers, ...(pod.resources && { resources: podResourcesInForce(pod.resources, status) }) };
}

type InForce = Pick<PodStatus, "resources" | "allocatedResources">;

function resourcesInForce(spec: Resources, { resources, allocatedResources }: InForce): Resources {
  const [requests, limits] = [toAmounts(resources?.requests), toAmounts(resources?.limits)];
  if (Object.keys({ ...requests, ...limits }).length > 0)
    return { requests: { ...limits, ...toAmounts(allocatedResources), ...requests }, limits };
  return { ...spec, requests: { ...spec.requests, ...toAmounts(allocatedResources) } };
}

/**
 * The resources in a pod's status also include sums over its containers. So a value is taken from the status only if
 * the spec sets it at pod level.
 */
function podResourcesInForce(spec: Resources, status: InForce): Resources {
  const actual = resourcesInForce(spec, status);
  const only = (part: keyof Resources): Amounts =>
    Object.fromEntries(
      RESOURCE_NAMES.filter((name) => name in spec[part]).map((name) => [name, actual[part][name] ?? spec[part][name]]),
    );
  return { requests: only("requests"), limits: only("limits") };
}

export function draClaimsOf(status: PodStatus): DraClaim[] {
  const isMemory = ({ name }: { name: string }): boolean => name === "memory";
  return (status.nodeAllocatableResourceClaimStatuses ?? []).map(({ containers, mapping, overhead, resources }) => ({
    containers: containers ?? [],
    mappingBytes: resources?.memory ?? mapping?.find(isMemory)?.quantity ?? 0,
    perPodOverheadBytes: overhead?.find(isMemory)?.perPod ?? 0,
    perContainerOverheadBytes: overhead?.find(isMemory)?.perContainer ?? 0,
  }));
}

/**
 * Container names by the runtime's id, without `containerd://`. A container that was killed also appears under its
 * previous id.
 */
export function containerNamesById({ initContainerStatuses, containerStatuses }: PodStatus): Map<string, string> {
  return new Map(
    [...(initContainerStatuses ?? []), ...(containerStatuses ?? [])].flatMap(
      ({ name, containerID, state, lastState }) =>
        [containerID, state?.terminated?.containerID, lastState?.terminated?.containerID].flatMap((id) =>
          id ? [[id.replace(/^[\w-]+:\/\//, ""), name] as const] : [],
        ),
    ),
  );
}
