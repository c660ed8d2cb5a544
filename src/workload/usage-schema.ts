import { z } from "zod";
import { bytesSchema } from "../input/quantity-schema.ts";
import { countSchema } from "../manifests/usage/usage-option.ts";

const SIZE_OR_MAPPING = { error: "must be a quantity such as 512Mi, or a mapping with memory" };
export const rateSchema = bytesSchema.refine((bytes) => bytes > 0, "must be above 0");
const burstRate = rateSchema.optional().describe("How much the container grows in a second, up to burstTo");
const leakRate = rateSchema
  .optional()
  .describe("Under live pressure, how much the container grows in a second until it dies");

export const processNameSchema = z
  .string()
  .regex(/^[^/\p{Cc}]{1,64}$/u, "a process's name has 1 to 64 characters, and no / or control character");

export const processSchema = z.union(
  [
    bytesSchema,
    z.strictObject({
      memory: bytesSchema.describe("What each holds"),
      burstTo: bytesSchema.optional().describe("The size to which each process grows"),
      count: countSchema.optional(),
      score: z.int().min(-999).max(1000).optional().describe("A fixed oom_score_adj"),
    }),
  ],
  SIZE_OR_MAPPING,
);

export const processesSchema = z.record(z.string(), processSchema);

export const totalUsageSchema = z.union(
  [
    bytesSchema,
    z.strictObject({
      memory: bytesSchema.describe("What all the container's processes hold together"),
      burstTo: bytesSchema.optional().describe("The size to which the processes grow before oomlab fills the node"),
      processes: countSchema.optional().describe("How many equal processes share it"),
      burstRate,
      leakRate,
    }),
  ],
  SIZE_OR_MAPPING,
);

export const namedUsageSchema = z.strictObject({
  processes: processesSchema.describe("By name. The first is the container's process 1"),
  burstRate,
  leakRate,
});
