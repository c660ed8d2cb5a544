import { z } from "zod";
import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { bytesSchema, millicoresSchema } from "../input/quantity-schema.ts";
import { minorOf } from "../kubernetes/kubelet-version.ts";
import type { Amounts } from "../kubernetes/pod.ts";
import { sum } from "../util/numbers.ts";
import { MiB } from "../util/quantity.ts";
import { labelsOf } from "./labels.ts";
import { nameSchema, toAmounts } from "./pod-schema.ts";
import { type OperatingSystem, systemOfNode } from "./windows.ts";

export interface NodeSize {
  bytes: number;
  field: Field;
}

/** A Node that was written by hand may have nothing but a name. */
export interface NodeObject {
  name: string;
  size?: NodeSize;
  /** How far the limit of the pods' cgroup lies below the capacity. */
  reservedBytes: number;
  /** Without `allocatable`, the reservation is unknown and taken to be 0. */
  statesAllocatable: boolean;
  /** Memory that is set aside as huge pages. Ordinary processes cannot use it. */
  hugePageBytes: number;
  swapBytes: number;
  cpus?: number;
  /** What its pods may request. */
  allocatable: Amounts;
  labels: Record<string, string>;
  kubeletVersion?: string;
  system?: OperatingSystem;
}

/** The kubelet's default threshold. It lowers the allocatable memory, but not the pods' limit. */
const EVICTION_THRESHOLD_BYTES = 100 * MiB;

const amounts = z.looseObject({ memory: bytesSchema.optional(), cpu: millicoresSchema.optional() }).nullish();
const versionSchema = z
  .string()
  .refine(
    (text) => !text || text.startsWith("v0.0.0") || minorOf(text) !== undefined,
    "must be a version such as v1.31.4",
  );
const nodeSchema = z.looseObject({
  metadata: z.looseObject({ name: nameSchema }),
  status: z
    .looseObject({
      capacity: amounts,
      allocatable: amounts,
      nodeInfo: z
        .looseObject({
          kubeletVersion: versionSchema.nullish(),
          swap: z.looseObject({ capacity: z.union([z.literal(-1), bytesSchema]).nullish() }).nullish(),
        })
        .nullish(),
    })
    .nullish(),
});

export function readNode(field: Field, diagnostics: Diagnostics): NodeObject | undefined {
  const node = diagnostics.parse(field, nodeSchema);
  if (!node) return undefined;
  const { capacity, allocatable, nodeInfo } = node.status ?? {};
  const capacityField = field.at("status", "capacity");
  // Like the threshold, huge pages lower only the allocatable memory.
  const hugePageBytes = sum(
    capacityField
      .entries()
      .map(([name, amount]) => (name.startsWith("hugepages-") && diagnostics.parse(amount, bytesSchema)) || 0),
  );
  const podsLimitBytes = (allocatable?.memory || Number.POSITIVE_INFINITY) + hugePageBytes + EVICTION_THRESHOLD_BYTES;
  return {
    name: node.metadata.name,
    size: capacity?.memory === undefined ? undefined : { bytes: capacity.memory, field: capacityField.at("memory") },
    reservedBytes: Math.max(0, (capacity?.memory ?? 0) - podsLimitBytes),
    hugePageBytes,
    statesAllocatable: Boolean(allocatable?.memory),
    // A kubelet that cannot read the swap's size reports -1.
    swapBytes: Math.max(0, nodeInfo?.swap?.capacity ?? 0),
    cpus: capacity?.cpu && Math.ceil(capacity.cpu / 1000),
    allocatable: { ...toAmounts(capacity), ...toAmounts(allocatable) },
    labels: labelsOf(field.at("metadata", "labels")),
    kubeletVersion: nodeInfo?.kubeletVersion || undefined,
    system: systemOfNode(field),
  };
}

/**
 * Only the `nodeSelector` is checked, so taints and affinities rule out no node. A node whose labels are unknown is
 * never ruled out.
 */
export function selectsNode({ specField }: { specField: Field }, node: NodeObject | undefined): boolean {
  const { labels = {} } = node ?? {};
  const selector = Object.entries(labelsOf(specField.at("nodeSelector")));
  return Object.keys(labels).length === 0 || selector.every(([key, value]) => labels[key] === value);
}
