import { z } from "zod";
import { shardSchema } from "../plan/matrix.ts";
import { planSchema, skippedCellSchema } from "../plan/plan.ts";
import { InputError } from "../util/errors.ts";

/** Users keep run folders. A change that makes old folders invalid needs a new version and a migration. */
export const FORMAT_VERSION = 2;

/** `run.json`: what a run set out to do. */
export const headerSchema = z.object({
  oomlabVersion: z.string(),
  createdAt: z.string(),
  wantedTrials: z.int().positive(),
  seed: z.number(),
  /** `matrix` tells the shards of one run from those of another. */
  shard: shardSchema.extend({ matrix: z.string() }).optional(),
  /** The user's own, as NAME=EXPRESSION. */
  formulas: z.array(z.string()),
  /**
   * A fingerprint of the cluster file. It shows whether two runs used the same file, and reveals none of the user's
   * paths. Empty if unknown.
   */
  clusterFingerprint: z.string(),
  /** By workload. Older run folders have none. */
  descriptions: z.record(z.string(), z.string()).optional(),
  cells: z.array(z.union([planSchema, skippedCellSchema])),
});
export type RunHeader = z.infer<typeof headerSchema>;

export function requireReadableVersion(path: string, found: number, newest: number): void {
  if (found > newest)
    throw new InputError(`${path} has format version ${found}, and this oomlab reads up to ${newest}. Upgrade oomlab`);
}
