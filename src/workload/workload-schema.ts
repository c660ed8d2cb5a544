import { z } from "zod";
import { bytesSchema } from "../input/quantity-schema.ts";
import { TESTED_DOMAINS } from "../kernel/oom-domain.ts";
import { podSchema } from "../manifests/object-schemas.ts";
import { kubeletMemorySchema } from "./kubelet-memory.ts";
import { namedUsageSchema, processesSchema, totalUsageSchema } from "./usage-schema.ts";
import { PRESSURES } from "./workload.ts";

const LONGEST_ORDER = 10;

const idsSchema = z.array(z.string()).min(1);

export const workloadSchema = z.strictObject({
  name: z.string().min(1).max(200).optional().describe("Default: the file's name"),
  description: z.string().nullish(),
  source: z.string().nullish().describe("Where the case was reported"),
  node: z
    .strictObject({
      memory: bytesSchema.optional().describe("MemTotal, the capacity that the kubelet reports"),
      swap: bytesSchema.optional().describe("It adds to the kernel's total, and not to the kubelet's capacity"),
      podsLimit: bytesSchema.optional().describe("The limit of the pods' cgroup"),
      groupKill: z.boolean().optional().describe("Whether a kill takes the whole container. Default: true"),
      kubelet: kubeletMemorySchema.nullish().describe("Reservations and eviction, as in a KubeletConfiguration"),
    })
    .nullish(),
  domain: z
    .enum(TESTED_DOMAINS)
    .optional()
    .describe("Where memory runs out. Default: pods with a podsLimit, else node"),
  pressure: z
    .enum(PRESSURES)
    .optional()
    .describe(
      "Whether the kernel acts (sudden), the kubelet acts (slow), or both race (live). Default: live with a leakRate, else sudden",
    ),
  pods: z.array(podSchema).nullish(),
  manifests: z.array(z.string().min(1)).nullish().describe("Files, relative to this one"),
  usage: z
    .record(z.string(), z.union([totalUsageSchema, namedUsageSchema]))
    .nullish()
    .describe("By POD/CONTAINER"),
  outside: processesSchema.nullish().describe("Processes that belong to no pod, by name"),
  formulas: z
    .record(z.string(), z.string())
    .nullish()
    .describe("By pod: the formula that always sets its oom_score_adj"),
  expect: z
    .strictObject({
      survives: idsSchema.optional().describe("None of these is killed or evicted"),
      victim: idsSchema.optional().describe("The victim is one of these"),
      order: idsSchema.max(LONGEST_ORDER).optional().describe("The first victims"),
      evicted: idsSchema.optional().describe("The first pods that the kubelet evicts"),
    })
    .nullish(),
});

export const anyMappingSchema = z.record(z.string(), z.unknown());

/** The collections are read entry by entry, so that a mistake in one hides none in another. */
export const outlineSchema = workloadSchema.extend({
  pods: z.array(z.unknown()).nullish(),
  usage: anyMappingSchema.nullish(),
  outside: anyMappingSchema.nullish(),
  formulas: anyMappingSchema.nullish(),
});

export type Outline = z.output<typeof outlineSchema>;
