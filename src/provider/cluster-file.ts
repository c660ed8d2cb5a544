import { z } from "zod";
import { bytesSchema } from "../input/quantity-schema.ts";
import { readYamlFile } from "../input/yaml-file.ts";
import { roundDown } from "../util/numbers.ts";
import { GiB, MiB } from "../util/quantity.ts";

/** Built by the release of kind that oomlab pins. */
const OFFICIAL_NODE_IMAGE =
  "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48";

const fields = z.record(z.string(), z.unknown());
const image = z.string().regex(/^\w[\w.:/@-]*$/, "must be the name of an image");
const memory = bytesSchema
  .refine((bytes) => bytes >= GiB, "must be at least 1Gi")
  .transform((bytes) => roundDown(bytes, MiB));
const common = {
  description: z.string().default(""),
  kubelet: fields.nullish().describe("Fields of a KubeletConfiguration"),
};

const guestFields = {
  cpus: z.int().min(1).max(64).default(1),
  accelerator: z.enum(["auto", "kvm", "tcg"]).default("auto"),
};
const REAL_MEMORY = "What a workload may really use; the processes of a larger one are aliased";

const vmSchema = z.strictObject({
  type: z.literal("vm"),
  ...common,
  cpus: guestFields.cpus,
  realMemory: memory.prefault("3Gi").describe(REAL_MEMORY),
  accelerator: guestFields.accelerator,
});

const kernelSchema = z.strictObject({
  type: z.literal("kernel"),
  description: common.description,
  ...guestFields,
  realMemory: bytesSchema.prefault("0").describe(REAL_MEMORY),
});

const kindSchema = z.strictObject({
  type: z.literal("kind"),
  ...common,
  memory: memory.prefault("2Gi").describe("What the pods may really use"),
  trueSize: z
    .boolean()
    .optional()
    .describe("False scales workloads down, and never raises the engine's net.ipv4.tcp_mem"),
  worker: z.boolean().default(false).describe("Run trials on a worker, apart from the control plane"),
  image: image.default(OFFICIAL_NODE_IMAGE),
  builderImage: image.default("debian:trixie-slim").describe("Has gcc, or apt-get to install it with"),
  apiServerPort: z.int().min(0).max(65535).default(0).describe("On loopback; 0 takes a free one"),
  kubeadmPatches: z.array(fields).default([]).describe("kind's kubeadmConfigPatches, as mappings"),
});

export const clusterSchema = z.discriminatedUnion("type", [vmSchema, kindSchema, kernelSchema], {
  error: "must be vm, kind or kernel",
});
export type VmSettings = z.output<typeof vmSchema>;
export type KernelSettings = z.output<typeof kernelSchema>;
export type KindSettings = z.output<typeof kindSchema>;
export type ClusterSettings = z.output<typeof clusterSchema>;

export async function readClusterFile(path: string): Promise<ClusterSettings> {
  return (await readYamlFile(path)).parse(clusterSchema);
}
