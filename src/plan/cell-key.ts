import { z } from "zod";
import { formatBytes } from "../util/quantity.ts";
import { PRESSURES } from "../workload/workload.ts";
import { describeSoftware, nodeConfigSchema } from "./node-config.ts";
import { scoreSourceKindOf } from "./score-source.ts";

/** Verdicts carry over between clusters, so a baseline's key leaves the cluster out. */
export const baselineKeySchema = z.object({
  workload: z.string(),
  /** The label of the score source. */
  formula: z.string(),
  ...nodeConfigSchema.shape,
  pressure: z.enum(PRESSURES),
});
export type BaselineKey = z.infer<typeof baselineKeySchema>;

/** What a result is keyed by. A field added here reaches every id, stored file and report. */
export const cellKeySchema = baselineKeySchema.extend({ cluster: z.string() });
export type CellKey = z.infer<typeof cellKeySchema>;

export function cellKeyOf(cell: CellKey): CellKey {
  return cellKeySchema.parse(cell);
}

export function baselineKeyOf(key: BaselineKey): BaselineKey {
  return baselineKeySchema.parse(key);
}

/** The same key with the node's size alone. */
export function withDefaultNode({ workload, formula, nodeMemoryBytes, pressure }: BaselineKey): BaselineKey {
  return { workload, formula, nodeMemoryBytes, pressure };
}

/** Baselines are sorted by it. */
export function baselineId(key: BaselineKey): string {
  return JSON.stringify([key.workload, key.nodeMemoryBytes, key.pressure, key.formula, nodeConfigSchema.parse(key)]);
}

export function cellId(cell: CellKey): string {
  return `${baselineId(cell)} ${cell.cluster}`;
}

/** A case is a row of the reports: its cells differ only in score source and in what the node runs. */
export function caseId({ workload, nodeMemoryBytes, cluster, pressure }: CellKey): string {
  return JSON.stringify([workload, nodeMemoryBytes, cluster, pressure]);
}

/** A case on one kernel and Kubernetes. */
export function variantId(key: CellKey): string {
  return caseId(key) + describeSoftware(key);
}

type MaybeOnCluster = BaselineKey & { cluster?: string };

export function describeSetting({ nodeMemoryBytes, cluster, pressure }: MaybeOnCluster): string {
  return `${formatBytes(nodeMemoryBytes)}${cluster ? ` on ${cluster}` : ""}${pressure === "sudden" ? "" : `, ${pressure} pressure`}`;
}

export function nameCell(key: MaybeOnCluster): string {
  const setting = [describeSetting(key), describeSoftware(key)].filter(Boolean).join(", ");
  return `${key.workload} under ${scoreSourceKindOf(key) === "none" ? "any formula" : key.formula} (${setting})`;
}
