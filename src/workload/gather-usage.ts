import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { bytesSchema } from "../input/quantity-schema.ts";
import { containerId, runningContainers } from "../kubernetes/pod.ts";
import type { NodePods } from "../manifests/node-pods.ts";
import { type MeasuredSize, matchTable, type UsageOption } from "../manifests/usage-option.ts";
import { sum } from "../util/numbers.ts";
import { atMostProcesses, SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import { KnownIds } from "./known-ids.ts";
import { checkSizes, readUsage, type StatedUsage } from "./read-usage.ts";
import { type Usage, usageBytesOf } from "./workload.ts";

/** Both are by container id. */
export interface GatheredUsage {
  stated: Map<string, StatedUsage>;
  /** Of the containers that have no size. */
  processCounts: Map<string, number>;
}

/** The command line wins over tables, and those over the file. A size and a count are each replaced on their own. */
export function gatherUsage(
  mapping: Field,
  { typed, tables, processes }: UsageOption,
  nodePods: NodePods,
  diagnostics: Diagnostics,
): GatheredUsage {
  const byContainer = containerMatcher(nodePods, diagnostics);
  const inFile = byContainer(mapping.entries().map(([id, field]) => readUsage(id, field, diagnostics)));
  const matched =
    nodePods.unreadable.length > 0 ? [] : tables.flatMap((table) => matchTable(table, nodePods.pods, diagnostics));
  const measured = new Map(matched.map((size) => [size.id, size]));
  for (const { id, field } of matched.filter(({ id, bytes }) => measured.get(id)?.bytes !== bytes))
    diagnostics.refuse(field, `a later file gives ${id} another size`);
  const sizes = byContainer(
    typed.flatMap(({ id, size }) => {
      const bytes = size && diagnostics.parse(size, bytesSchema);
      return size && bytes !== undefined ? [{ id, field: size, bytes }] : [];
    }),
  );
  const counts = byContainer(typed.filter(({ count }) => count !== undefined));

  const gathered: GatheredUsage = { stated: new Map(), processCounts: new Map() };
  let usesProcesses = false;
  for (const id of new Set([...inFile.keys(), ...nodePods.containerIds])) {
    const [written, typedSize, typedCount] = [inFile.get(id), sizes.get(id), counts.get(id)];
    const size = typedSize ?? measured.get(id);
    const hasCount = Boolean(written ?? typedSize ?? typedCount);
    const count = hasCount ? typedCount?.count : processes;
    usesProcesses ||= !hasCount;
    const field = size?.field ?? typedCount?.field ?? written?.field;
    if (!field || !(size ?? written)) {
      if (count !== undefined) gathered.processCounts.set(id, count);
      continue;
    }
    if (typedCount && written?.usage?.processes.some(({ oomScoreAdj }) => oomScoreAdj !== undefined))
      diagnostics.refuse(
        field,
        "equal processes would lose the fixed oom_score_adj that the file gives; change their count there",
      );
    const usage = combine(written?.usage, size, count);
    if (usage && (typedSize ?? typedCount)) {
      const bytes = size?.bytes ?? usageBytesOf(usage);
      const sharers = count ?? sum(usage.processes.map((spec) => spec.count));
      checkSizes(field, bytes, bytes, sharers, diagnostics);
    }
    const isCountAssumed = !hasCount && count === undefined;
    gathered.stated.set(id, { id, field, usage: usage && { ...usage, ...(isCountAssumed && { isCountAssumed }) } });
  }
  if (processes !== undefined && !usesProcesses)
    diagnostics.note(
      "warning: --processes: every container has a count already. Change one with --usage ID=processes=N",
    );
  return gathered;
}

function combine(
  written: Usage | undefined,
  size: MeasuredSize | undefined,
  count: number | undefined,
): Usage | undefined {
  if (size)
    return written && count === undefined ? resize(written, size.bytes) : atMostProcesses(size.bytes, count ?? 1);
  if (!written || count === undefined) return written;
  const bytes = Math.floor(sum(written.processes.map((spec) => spec.count * spec.bytes)) / count);
  return { ...written, processes: [{ count, bytes, burstBytes: Math.floor(usageBytesOf(written) / count) }] };
}

/** The same processes in the same proportions, with no burst. */
function resize(usage: Usage, totalBytes: number): Usage {
  const processes = usage.processes.map((spec) => {
    const bytes = Math.max(SMALLEST_PROCESS_BYTES, Math.floor((spec.burstBytes / usageBytesOf(usage)) * totalBytes));
    return { ...spec, bytes, burstBytes: bytes };
  });
  return { processes };
}

/** Refuses unknown ids, and gives what is said of a controller to each replica of which nothing else is said. */
function containerMatcher(
  nodePods: NodePods,
  diagnostics: Diagnostics,
): <Entry extends { id: string; field: Field }>(entries: readonly Entry[]) => Map<string, Entry> {
  const replicas = replicasById(nodePods);
  const known = new KnownIds([...nodePods.containerIds, ...replicas.keys()], "running container", nodePods.unreadable);
  return (entries) => {
    for (const { id, field } of entries) known.check(id, field, diagnostics);
    const all = [
      ...entries.flatMap((one) => (replicas.get(one.id) ?? []).map((id) => ({ ...one, id }))),
      ...entries.filter(({ id }) => !replicas.has(id)),
    ];
    return new Map(all.map((one) => [one.id, one]));
  };
}

/** CONTROLLER/CONTAINER stands for that container in every replica, unless it could mean something else too. */
function replicasById({ pods, containerIds }: NodePods): Map<string, string[]> {
  const replicas = new Map<string, string[]>();
  const ambiguous = new Set(containerIds);
  const sources = new Map<string, unknown>();
  for (const { pod, source } of pods.filter((one) => one.source.kind !== "Pod")) {
    for (const container of runningContainers(pod)) {
      const shared = containerId(source.pod, container);
      if ((sources.get(shared) ?? source) !== source) ambiguous.add(shared);
      sources.set(shared, source);
      const ids = replicas.get(shared) ?? [];
      ids.push(containerId(pod, container));
      replicas.set(shared, ids);
    }
  }
  return new Map([...replicas].filter(([id]) => !ambiguous.has(id)));
}

/** The ids of each container that several pods of one owner run. */
export function listReplicas({ pods }: NodePods): string[][] {
  const byOwner = new Map<string, string[]>();
  for (const { pod, source } of pods) {
    const owner = source.kind === "Pod" ? source.owners[0] : { kind: source.kind, name: source.identity.name };
    // A static pod's owner is its Node.
    if (!owner || owner.kind === "Node") continue;
    for (const container of runningContainers(pod)) {
      const key = [source.identity.namespace, owner.kind, owner.name, container.name].join("/");
      const ids = byOwner.get(key) ?? [];
      ids.push(containerId(pod, container));
      byOwner.set(key, ids);
    }
  }
  return [...byOwner.values()].filter(({ length }) => length > 1);
}
