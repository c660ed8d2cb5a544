import { z } from "zod";
import { memoryThresholdsSchema } from "../kubernetes/eviction.ts";

/** What a node runs, where the user chose it. */
const nodeSoftwareSchema = z.object({
  /** `6.1`, `6.12`, `latest`, or `own-` and a digest of the build. */
  kernelVersion: z.string().optional(),
  /** `own` for the build in `--kubernetes-bin`. */
  kubernetesVersion: z.string().optional(),
  featureGates: z
    .record(z.string(), z.boolean())
    // Sorted, so that the order in which they were typed makes no other key.
    .transform((gates) => Object.fromEntries(Object.entries(gates).sort(([a], [b]) => (a < b ? -1 : 1))))
    .optional(),
});
export type NodeSoftware = z.infer<typeof nodeSoftwareSchema>;

/** All about a node that can change a result. It holds only what was asked for, and leaves defaults unset. */
export const nodeConfigSchema = z.object({
  nodeMemoryBytes: z.number(),
  podsLimitBytes: z.number().optional(),
  swapBytes: z.number().optional(),
  groupKill: z.boolean().optional(),
  ...nodeSoftwareSchema.shape,
});
export type NodeConfig = z.infer<typeof nodeConfigSchema>;

/** A node that pages its programs from a disk, and so can hang. */
const pagingSchema = z.object({
  diskIops: z.number(),
  /** All that is used outside pods. */
  systemBytes: z.number(),
  /** The size whose watermarks the guest has. The guest itself may be smaller. */
  statedMemoryBytes: z.number(),
});
export type Paging = z.infer<typeof pagingSchema>;

/** The node that is started, which may be scaled. It has no size where all of a provider's nodes have one. */
export const testNodeConfigSchema = nodeConfigSchema.partial().extend({
  groupKill: z.boolean(),
  /** Of `memory.available`. Without one, the kubelet never evicts for memory. */
  evictionThresholdBytes: z.number().optional(),
  /** Only under live pressure, where the kubelet has the user's own thresholds. */
  thresholds: memoryThresholdsSchema.optional(),
  paging: pagingSchema.optional(),
});
export type TestNodeConfig = z.infer<typeof testNodeConfigSchema>;

export const OWN_KUBERNETES = "own";

export function softwareOf(config: NodeSoftware): NodeSoftware {
  return nodeSoftwareSchema.parse(config);
}

/** Empty for the defaults. */
export function describeSoftware(config: NodeSoftware): string {
  const { kernelVersion, kubernetesVersion, featureGates = {} } = softwareOf(config);
  return [
    ...(kernelVersion ? [`Linux ${kernelVersion}`] : []),
    ...(kubernetesVersion
      ? [kubernetesVersion === OWN_KUBERNETES ? "own Kubernetes" : `Kubernetes ${kubernetesVersion}`]
      : []),
    ...Object.entries(featureGates).map(([gate, isOn]) => `${gate}=${isOn}`),
  ].join(", ");
}

/** Plans with the same id share a node. */
export function testNodeId(config: TestNodeConfig): string {
  return JSON.stringify(testNodeConfigSchema.parse(config));
}
