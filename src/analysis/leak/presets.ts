// A platform's default memory settings, worked out for one node from a data file.

import { z } from "zod";
import { bytesSchema } from "../../input/quantity-schema.ts";
import { findShipped, listShipped } from "../../input/shipped.ts";
import { readYamlFile } from "../../input/yaml-file.ts";
import { roundDown, sum } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { kubeletMemorySchema, lacksSoftGrace } from "../../workload/kubelet-memory.ts";
import type { LeakSettings } from "./node-settings.ts";

const KUBELET_MAX_PODS = 110;

const unitSchema = bytesSchema.refine((bytes) => bytes > 0, "must be more than 0");

/** Each bracket takes its share of the capacity between the previous bracket's `upTo` and its own. */
const bracketsSchema = z
  .array(z.strictObject({ upTo: bytesSchema.default(Infinity), percent: z.number().min(0).max(100) }))
  .refine(
    (brackets) => brackets.every(({ upTo }, index) => upTo > (brackets[index - 1]?.upTo ?? 0)),
    "must be in rising order of upTo, which only the last may lack",
  );

/** The sum of its three parts. */
const amountSchema = z.strictObject({
  base: bytesSchema.default(0),
  perPod: bytesSchema.default(0),
  brackets: bracketsSchema.default([]),
});

const reservationSchema = amountSchema
  .extend({
    /** The capacity is first rounded down to a multiple of this. */
    capacityStep: unitSchema.default(1),
    atLeast: bytesSchema.default(0),
    atMost: amountSchema.optional(),
    /** The result is the nearest multiple of this. */
    roundTo: unitSchema.default(MiB),
  })
  .prefault({});

const presetSchema = z.strictObject({
  description: z.string().default(""),
  date: z.iso.date("must be a date such as 2026-07-23").optional(),
  sources: z.array(z.string()).default([]),
  maxPods: z.int().min(1).default(KUBELET_MAX_PODS),
  kubeReserved: reservationSchema,
  systemReserved: reservationSchema,
  kubelet: kubeletMemorySchema
    .omit({ kubeReserved: true, systemReserved: true })
    .refine(
      (kubelet) => !lacksSoftGrace(kubelet),
      "has an evictionSoft for memory, so it needs evictionSoftGracePeriod",
    )
    .default({}),
  notReproduced: z.array(z.string()).default([]),
  hasFixedThreshold: z.boolean().optional(),
  whereToApply: z.string().optional(),
});

export type Preset = z.output<typeof presetSchema>;

export async function readPresetFile(path: string): Promise<Preset> {
  return (await readYamlFile(path)).parse(presetSchema);
}

/** `choice` is a shipped name or a file. A name without its version, such as gke, means the newest version. */
export async function readPreset(
  choice: string,
  node: { capacityBytes: number; maxPods?: number },
): Promise<LeakSettings & { maxPods: number }> {
  const newest = listShipped("preset")
    .map(({ name }) => name)
    .filter((name) => name !== choice && name.replace(/-[\d.]+$/, "") === choice)
    .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))[0];
  const preset = await readPresetFile(findShipped("preset", newest ?? choice).path);
  const maxPods = node.maxPods ?? preset.maxPods;
  const countsPods = [preset.kubeReserved, preset.systemReserved].some(
    ({ perPod, atMost }) => perPod || atMost?.perPod,
  );
  return {
    source: `preset ${newest ? `${newest} (the newest for ${choice})` : choice}${countsPods ? ` for ${maxPods} pods` : ""}`,
    kubelet: {
      kubeReserved: { memory: reservationBytes(preset.kubeReserved, node.capacityBytes, maxPods) },
      systemReserved: { memory: reservationBytes(preset.systemReserved, node.capacityBytes, maxPods) },
      ...preset.kubelet,
    },
    notReproduced: preset.notReproduced,
    hasFixedThreshold: preset.hasFixedThreshold,
    whereToApply: preset.whereToApply,
    maxPods,
  };
}

function reservationBytes(reservation: Preset["kubeReserved"], capacityBytes: number, maxPods: number): number {
  const { capacityStep, atLeast, atMost, roundTo } = reservation;
  const countedBytes = roundDown(capacityBytes, capacityStep);
  const bytesOf = ({ base, perPod, brackets }: z.output<typeof amountSchema>): number => {
    const shares = brackets.map(
      ({ upTo, percent }, index) =>
        (Math.max(0, Math.min(countedBytes, upTo) - (brackets[index - 1]?.upTo ?? 0)) * percent) / 100,
    );
    return base + perPod * maxPods + sum(shares);
  };
  const bytes = Math.min(Math.max(bytesOf(reservation), atLeast), atMost ? bytesOf(atMost) : Infinity);
  return Math.round(bytes / roundTo) * roundTo;
}
