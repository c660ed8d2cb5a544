import { z } from "zod";
import { bytesSchema } from "../input/quantity-schema.ts";
import { podSchema } from "./pod-schema.ts";

export const MOST_PODS = 5000;
export const MOST_PROCESSES = 1000;

const usageSchema = z.union(
  [
    bytesSchema,
    z.strictObject({
      memory: bytesSchema.describe("What all the container's processes hold together"),
      burstTo: bytesSchema.optional().describe("What they grow to before the squeeze"),
      processes: z.int().min(1).max(MOST_PROCESSES).optional().describe("How many equal processes share it"),
    }),
  ],
  { error: "must be a quantity such as 512Mi, or a mapping with memory" },
);

const idsSchema = z.array(z.string()).min(1);

export const workloadSchema = z.strictObject({
  name: z.string().min(1).max(200).optional().describe("Default: the file's name"),
  description: z.string().nullish(),
  source: z.string().nullish().describe("Where the case was reported"),
  node: z.strictObject({ memory: bytesSchema.describe("MemTotal, the capacity that the kubelet reports") }),
  pods: z.array(podSchema).min(1).max(MOST_PODS),
  usage: z.record(z.string(), usageSchema).nullish().describe("By POD/CONTAINER"),
  expect: z
    .strictObject({
      survives: idsSchema.optional().describe("None of these is the victim"),
      victim: idsSchema.optional().describe("The victim is one of these"),
    })
    .nullish(),
});

export type WorkloadFile = z.output<typeof workloadSchema>;
