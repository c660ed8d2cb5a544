// A node's memory settings, from a KubeletConfiguration or from a document that holds one.

import { z } from "zod";
import { type Field, isMapping, refusal } from "../../input/field.ts";
import { openInput, readAll } from "../../input/text-file.ts";
import { parseYaml } from "../../input/yaml-file.ts";
import { InputError } from "../../util/errors.ts";
import { MiB } from "../../util/quantity.ts";
import { didYouMean } from "../../util/spelling.ts";
import { clusterKubeletMemorySchema, type KubeletMemory } from "../../workload/kubelet-memory.ts";
import type { LeakSettings } from "./node-settings.ts";

const ASK_THE_NODE = "Give what this prints: kubectl get --raw /api/v1/nodes/NODE/proxy/configz";
const LARGEST_BYTES = MiB;
const KUBELET_OOM_SCORE_ADJ = -999;
/** What /configz prints on older nodes, even where the MemoryQoS gate is off. */
const DEFAULT_THROTTLING_FACTORS = [0.8, 0.9];

/** Where /configz, an EKS NodeConfig, an OpenShift KubeletConfig and Talos keep the kubelet's fields. */
const PLACES: { kind?: string; path: string[] }[] = [
  { kind: "KubeletConfiguration", path: [] },
  { path: ["kubeletconfig"] },
  { kind: "NodeConfig", path: ["spec", "kubelet", "config"] },
  { kind: "KubeletConfig", path: ["spec", "kubeletConfig"] },
  { kind: "KubeletConfig", path: ["config"] },
  { path: ["machine", "kubelet", "extraConfig"] },
];

/** Where the same documents and kubeadm's keep the kubelet's flags, which win over its fields. */
const FLAG_PLACES = [
  ["spec", "kubelet", "flags"],
  ["nodeRegistration", "kubeletExtraArgs"],
  ["machine", "kubelet", "extraArgs"],
  ["extraArgs"],
];
const MEMORY_FLAG =
  /(kube|system|qos)-reserved(?!-)|eviction-(hard|soft|m)[\w-]*|enforce-node-allocatable|cgroups-per-qos|oom-score-adj|kernel-memcg-notification|memory-manager-policy|MemoryQoS/;

const ENFORCED = /^(none|pods|(kube|system)-reserved(-compressible)?)$/;

const memorySchema = clusterKubeletMemorySchema.omit({ enforceNodeAllocatable: true });
const othersSchema = z
  .object({
    enforceNodeAllocatable: z.array(z.string().regex(ENFORCED, "must be pods, none, kube-reserved or system-reserved")),
    cgroupsPerQOS: z.boolean(),
    singleProcessOOMKill: z.boolean(),
    maxPods: z.int().min(0),
    memorySwap: z.strictObject({
      swapBehavior: z.enum(["", "NoSwap", "LimitedSwap", "UnlimitedSwap"], "must be NoSwap or LimitedSwap").nullish(),
    }),
    featureGates: z.object({ MemoryQoS: z.boolean().optional() }),
    memoryThrottlingFactor: z.number(),
    memoryReservationPolicy: z.string(),
    memoryManagerPolicy: z.string(),
    kernelMemcgNotification: z.boolean(),
    failCgroupV1: z.boolean(),
    qosReserved: z.strictObject({ memory: z.string().optional() }),
    oomScoreAdj: z.int(),
  })
  .partial();
type OtherSettings = z.output<typeof othersSchema>;

const READ_FIELDS = [...Object.keys(memorySchema.shape), ...Object.keys(othersSchema.shape)];
const SOUNDS_LIKE_MEMORY = /evict|reserv|^memory(\.|$)|^swapBehavior/i;
const HARMLESS_FIELD = /^(evictionPressureTransitionPeriod|(kube|system)ReservedCgroup|reserved(SystemCPUs|Memory))$/;

/** /configz prints these on every node, and people rarely write them. */
const ALWAYS_PRINTED = ["syncFrequency", "oomScoreAdj", "cgroupsPerQOS", "maxOpenFiles"];
/** /configz prints defaults but leaves out what is empty, so there a missing field is an empty one. */
const EMPTY_MEMORY: KubeletMemory = {
  kubeReserved: { memory: 0 },
  systemReserved: { memory: 0 },
  evictionHard: {},
  evictionSoft: {},
  evictionMinimumReclaim: {},
  evictionMaxPodGracePeriod: 0,
};

/** `kubelet` has only what the file states, so that it can be laid over a preset. `-` is standard input. */
export async function readKubeletFile(path: string): Promise<LeakSettings> {
  const { name, chunks } = openInput(path, LARGEST_BYTES);
  const [found, second] = parseYaml(await readAll(chunks), name).flatMap(findConfigurations);
  if (!found) throw new InputError(`${name}: it holds no KubeletConfiguration. ${ASK_THE_NODE}`);
  if (second) throw new InputError(second.describe("is a second kubelet configuration. Give only one"));
  const isWhole = isWholeConfigz(found);
  // A kubelet prints no misspelt field, but a newer one may print a field that is not known here.
  const mistakes = isWhole ? [] : listMisspelt(found);
  if (mistakes.length > 0) throw refusal(mistakes);

  const stated = found.withValue(
    Object.fromEntries(found.entries().flatMap(([key, { value }]) => (value === null ? [] : [[key, value]]))),
  );
  const others = stated.parse(othersSchema);
  const { enforceNodeAllocatable = isWhole ? [] : ["pods"], cgroupsPerQOS = true, singleProcessOOMKill } = others;
  return {
    source: name,
    kubelet: { ...(isWhole && EMPTY_MEMORY), ...stated.parse(memorySchema) },
    ...(singleProcessOOMKill !== undefined && { groupKill: !singleProcessOOMKill }),
    ...(!(cgroupsPerQOS && enforceNodeAllocatable.includes("pods")) && { limitsPods: false }),
    ...(others.maxPods && { maxPods: others.maxPods }),
    notReproduced: listNotReproduced(others, isWhole),
  };
}

function findConfigurations(document: Field): Field[] {
  const kind = document.at("kind").value;
  if (kind === "List") return document.at("items").items().flatMap(findConfigurations);
  const embedded = document.at("data", "kubelet");
  if (kind === "ConfigMap" && typeof embedded.value === "string")
    return parseYaml(embedded.value, `${embedded.place}: data.kubelet`).flatMap(findConfigurations);
  refuseOverrides(document);
  const found = PLACES.filter((place) => place.kind === kind)
    .map((place) => document.at(...place.path))
    .filter(({ value }) => isMapping(value));
  const isFragment = kind === undefined && document.entries().some(([key]) => isAboutMemory(key));
  return isFragment ? [...found, document] : found;
}

/** Refuses a document in which something other than the kubelet's fields decides a memory setting. */
function refuseOverrides(document: Field): void {
  for (const flags of FLAG_PLACES.map((path) => document.at(...path))) {
    const [flag] = MEMORY_FLAG.exec(JSON.stringify(flags.value ?? "")) ?? [];
    if (flag) throw new InputError(flags.describe(`sets ${flag}, and oomlab does not read flags. ${ASK_THE_NODE}`));
  }
  const sizing = document.at("spec", "autoSizingReserved");
  const statesReservation = document.at("spec", "kubeletConfig", "systemReserved", "memory").value !== undefined;
  if (sizing.value === true || (sizing.value === false && !statesReservation))
    throw new InputError(sizing.describe(`leaves the reservation to OpenShift. ${ASK_THE_NODE}`));
}

/** With its wrapper or, as `jq .kubeletconfig` leaves it, without. */
function isWholeConfigz(found: Field): boolean {
  const isConfigz = found.path.length > 0 ? found.path.at(-1) === "kubeletconfig" : !found.at("kind").value;
  return isConfigz && ALWAYS_PRINTED.every((key) => found.at(key).value !== undefined);
}

function suggestField(key: string): string {
  return didYouMean(key.replace(/[-_ ]/g, ""), READ_FIELDS);
}

function isAboutMemory(key: string): boolean {
  return !HARMLESS_FIELD.test(key) && (suggestField(key) !== "" || SOUNDS_LIKE_MEMORY.test(key));
}

function listMisspelt(found: Field): string[] {
  return found
    .entries()
    .filter(([key]) => isAboutMemory(key) && !READ_FIELDS.includes(key))
    .map(([key, field]) =>
      field.describe(
        `is not a field of a KubeletConfiguration${suggestField(key) || "; check its name and indentation"}`,
      ),
    );
}

function listNotReproduced(settings: OtherSettings, isWhole: boolean): string[] {
  const { enforceNodeAllocatable = [], memorySwap, memoryThrottlingFactor: factor, oomScoreAdj } = settings;
  const swap = memorySwap?.swapBehavior || "NoSwap";
  const throttles = factor !== undefined && !(isWhole && DEFAULT_THROTTLING_FACTORS.includes(factor));
  const protects = settings.memoryReservationPolicy === "TieredReservation";
  return [
    swap !== "NoSwap" && `swap for pods (${swap})`,
    // The compressible forms limit only CPU.
    ...enforceNodeAllocatable.map((name) => name.endsWith("-reserved") && `a memory limit on the ${name} cgroup`),
    // From 1.37 the gate is on by default, and does nothing without one of these two settings.
    (settings.featureGates?.MemoryQoS ?? (throttles || protects)) && "Memory QoS",
    // It does nothing on cgroup v2, which is the only version that failCgroupV1 allows.
    settings.kernelMemcgNotification && !settings.failCgroupV1 && "kernelMemcgNotification (cgroup v1 only)",
    settings.memoryManagerPolicy === "Static" && "the Static memory manager",
    settings.qosReserved?.memory && `a qosReserved of ${settings.qosReserved.memory}`,
    (oomScoreAdj ?? KUBELET_OOM_SCORE_ADJ) !== KUBELET_OOM_SCORE_ADJ &&
      `an oom_score_adj of ${oomScoreAdj} for the kubelet`,
  ].flatMap((phrase) => phrase || []);
}
