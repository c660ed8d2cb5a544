// The fields of a KubeletConfiguration that decide when a node's pods run short of memory.

import { z } from "zod";
import { bytesSchema } from "../input/quantity-schema.ts";
import type { MemoryThresholds } from "../kubernetes/eviction.ts";
import { MiB } from "../util/quantity.ts";

const SIGNAL = "memory.available";
const OTHER_SIGNAL = /^((node|image|container)fs\.(available|inodesFree)|pid\.available)$/;
export const DEFAULT_HARD_BYTES = 100 * MiB;
const LONGEST_GRACE_SECONDS = 3600;
const UNIT_SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 0.001 };
const DURATION_PARTS = /(\d+(?:\.\d+)?)(ms|h|m|s)/g;

const percentSchema = z.string().regex(/^(100|\d{1,2}(\.\d+)?)%$/);
const thresholdSchema = z.union([percentSchema, bytesSchema], {
  error: "must be a quantity such as 100Mi, or a share such as 5%",
});
const secondsSchema = z
  .string()
  .regex(new RegExp(`^(${DURATION_PARTS.source})+$`), "must be a duration such as 1m30s")
  .transform((text) =>
    [...text.matchAll(DURATION_PARTS)].reduce(
      (total, [, count, unit = ""]) => total + Number(count) * (UNIT_SECONDS[unit] ?? 0),
      0,
    ),
  )
  .refine((seconds) => seconds <= LONGEST_GRACE_SECONDS, "must be at most 1h, since a trial waits for that long");

/** A misspelt key would leave the kubelet's default in force, and change the verdict. */
function mappingWith<Key extends string, Value extends z.ZodType>(
  key: Key,
  value: Value,
  otherKeys: RegExp,
): z.ZodType<Partial<Record<Key, z.output<Value>>> | null | undefined> {
  return z
    .looseObject({ [key]: value.optional() })
    .superRefine((mapping, context) => {
      for (const name of Object.keys(mapping).filter((one) => one !== key && !otherKeys.test(one)))
        context.addIssue({ code: "custom", path: [name], message: `is not known; for memory, write ${key}` });
    })
    .nullish() as z.ZodType<Partial<Record<Key, z.output<Value>>> | null | undefined>;
}

const reservationSchema = mappingWith("memory", bytesSchema, /^(cpu|ephemeral-storage|pid)$/);

const fields = {
  kubeReserved: reservationSchema,
  systemReserved: reservationSchema,
  evictionHard: mappingWith(SIGNAL, thresholdSchema, OTHER_SIGNAL),
  evictionSoft: mappingWith(SIGNAL, thresholdSchema, OTHER_SIGNAL),
  evictionSoftGracePeriod: mappingWith(SIGNAL, secondsSchema, OTHER_SIGNAL),
  evictionMinimumReclaim: mappingWith(SIGNAL, thresholdSchema, OTHER_SIGNAL),
  evictionMaxPodGracePeriod: z.int(),
  mergeDefaultEvictionSettings: z.boolean(),
  enforceNodeAllocatable: z
    .tuple([z.literal("pods")], { error: "must be [pods], since a trial limits only the pods' cgroup" })
    .optional(),
};

/** A workload's `node.kubelet`, and the same fields among the others of a cluster file. */
export const kubeletMemorySchema = z.strictObject(fields).partial();
export const clusterKubeletMemorySchema = z.object(fields).partial();
export type KubeletMemory = z.output<typeof kubeletMemorySchema>;

/** Undefined if neither reservation is stated. */
export function reservedBytesOf({ kubeReserved, systemReserved }: KubeletMemory): number | undefined {
  const amounts = [kubeReserved?.memory, systemReserved?.memory];
  return amounts.some((bytes) => bytes !== undefined) ? (amounts[0] ?? 0) + (amounts[1] ?? 0) : undefined;
}

/**
 * A percentage is relative to the pods' limit, which is the capacity of the signal that a trial lowers. To the kubelet,
 * 100% means off.
 */
export function thresholdsOf(settings: KubeletMemory, podsLimitBytes: number): MemoryThresholds {
  const { evictionHard, evictionSoft, evictionSoftGracePeriod, evictionMinimumReclaim, mergeDefaultEvictionSettings } =
    settings;
  const bytesOf = (value: number | string = 0): number =>
    typeof value === "number" ? value : Math.floor(((Number.parseFloat(value) % 100) / 100) * podsLimitBytes);
  // Naming any signal turns the other signals' defaults off.
  const hasDefault = !evictionHard || mergeDefaultEvictionSettings;
  return {
    hardBytes: bytesOf(evictionHard?.[SIGNAL] ?? (hasDefault ? DEFAULT_HARD_BYTES : 0)),
    softBytes: bytesOf(evictionSoft?.[SIGNAL]),
    softGraceSeconds: evictionSoftGracePeriod?.[SIGNAL] ?? 0,
    minimumReclaimBytes: bytesOf(evictionMinimumReclaim?.[SIGNAL]),
    maxPodGraceSeconds: settings.evictionMaxPodGracePeriod ?? 0,
  };
}

export function lacksSoftGrace({ evictionSoft, evictionSoftGracePeriod }: KubeletMemory): boolean {
  return evictionSoft?.[SIGNAL] !== undefined && evictionSoftGracePeriod?.[SIGNAL] === undefined;
}

/** Names the settings that a trial under this pressure cannot honour. */
export function noteUnusedSettings(
  pressure: string,
  settings: KubeletMemory,
  leaks: boolean,
  say: (text: string) => void,
): void {
  const needLive = [...listEvictionSettings(settings, true), ...(leaks ? ["leakRate"] : [])];
  if (pressure !== "live" && needLive.length > 0)
    say(
      `${pressure} pressure does not use ${needLive.join(", ")}. To let the kubelet race the kernel, give --pressure live`,
    );
  const others = listEvictionSettings(settings, false);
  if (others.length > 0) say(`no trial uses ${others.join(", ")}, because trials test only memory`);
}

/** The stated eviction settings, as FIELD[SIGNAL]. With `areForMemory` false, those of the other signals. */
function listEvictionSettings(settings: KubeletMemory, areForMemory: boolean): string[] {
  return (["evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim"] as const).flatMap(
    (field) =>
      Object.keys(settings[field] ?? {}).flatMap((signal) =>
        (signal === SIGNAL) === areForMemory ? `${field}[${signal}]` : [],
      ),
  );
}
