import { z } from "zod";
import { findShipped } from "../input/shipped.ts";
import { readYamlFile } from "../input/yaml-file.ts";
import type { Cluster } from "./cluster.ts";

const kubelet = z.record(z.string(), z.unknown()).default({}).describe("Fields of a KubeletConfiguration");

const vmSchema = z.strictObject({
  type: z.literal("vm"),
  description: z.string().default(""),
  cpus: z.int().min(1).max(64).default(1),
  accelerator: z.enum(["auto", "kvm", "tcg"]).default("auto"),
  kubelet,
});

export const clusterSchema = vmSchema;
export type VmSettings = z.output<typeof vmSchema>;
export type ClusterSettings = z.output<typeof clusterSchema>;

export async function readClusterFile(path: string): Promise<ClusterSettings> {
  return (await readYamlFile(path)).parse(clusterSchema);
}

/** Takes a shipped name or a file. */
export async function openCluster(choice: string): Promise<Cluster> {
  const { name, path } = findShipped("cluster", choice);
  const settings = await readClusterFile(path);
  const { vmCluster } = await import("./vm/vm-cluster.ts");
  return vmCluster(name, settings);
}
