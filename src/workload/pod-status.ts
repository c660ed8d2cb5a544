import { z } from "zod";
import { bytesSchema } from "../input/quantity-schema.ts";
import type { DraClaim } from "../model/dra.ts";
import { QOS_CLASSES } from "../model/qos.ts";

const text = z.string().nullish();
const size = bytesSchema.nullish();

const stateSchema = z.looseObject({ terminated: z.looseObject({ containerID: text }).nullish() }).nullish();
const containerStatusesSchema = z
  .array(z.looseObject({ name: z.string(), containerID: text, state: stateSchema, lastState: stateSchema }))
  .nullish();

const claimSchema = z.looseObject({
  containers: z.array(z.string()).nullish(),
  mapping: z.array(z.looseObject({ name: z.string(), quantity: size })).nullish(),
  overhead: z.array(z.looseObject({ name: z.string(), perPod: size, perContainer: size })).nullish(),
  // What Kubernetes 1.36 has in place of the two above.
  resources: z.looseObject({ memory: size }).nullish(),
});

export const podStatusSchema = z.looseObject({
  phase: z.enum(["Pending", "Running", "Succeeded", "Failed", "Unknown"]).nullish(),
  qosClass: z.enum(QOS_CLASSES).nullish(),
  containerStatuses: containerStatusesSchema,
  initContainerStatuses: containerStatusesSchema,
  nodeAllocatableResourceClaimStatuses: z.array(claimSchema).nullish(),
});

export type PodStatus = z.output<typeof podStatusSchema>;

export function draClaimsOf(status: PodStatus): DraClaim[] {
  const isMemory = ({ name }: { name: string }): boolean => name === "memory";
  return (status.nodeAllocatableResourceClaimStatuses ?? []).map(({ containers, mapping, overhead, resources }) => ({
    containers: containers ?? [],
    mappingBytes: resources?.memory ?? mapping?.find(isMemory)?.quantity ?? 0,
    perPodOverheadBytes: overhead?.find(isMemory)?.perPod ?? 0,
    perContainerOverheadBytes: overhead?.find(isMemory)?.perContainer ?? 0,
  }));
}

/** Container names by the runtime's id, with no `containerd://`. One that was killed has its old id here too. */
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
