import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { bytesSchema } from "../input/quantity-schema.ts";
import { containerId, effectiveMemoryLimit } from "../kubernetes/pod.ts";
import type { NodePods } from "../manifests/node-pods.ts";
import { type Measurement, matchUsage } from "../manifests/usage/match-usage.ts";
import { MOST_PROCESSES, type UsageOption } from "../manifests/usage/usage-option.ts";
import { sizesOf } from "../manifests/usage/usage-row.ts";
import { sum } from "../util/numbers.ts";
import { atMostProcesses, SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import { KnownIds } from "./known-ids.ts";
import { usageOfProcesses } from "./measured-processes.ts";
import { listContainersByOwner } from "./owner-names.ts";
import { checkSizes, readUsage, type StatedUsage } from "./read-usage.ts";
import { rateSchema } from "./usage-schema.ts";
import { type Usage, usageBytesOf, withCount } from "./workload.ts";

interface Size {
  field: Field;
  bytes: number;
  workingSetBytes?: number;
  measured?: Usage["measured"];
}

/** Both are by container id. */
export interface GatheredUsage {
  stated: Map<string, StatedUsage>;
  /** The process counts of the containers that have no size. */
  processCounts: Map<string, number>;
}

/**
 * The command line overrides usage files, and usage files override the workload. A size and a count are each replaced
 * separately.
 */
export function gatherUsage(
  mapping: Field,
  { typed, files, processes, isTypedCountOpen }: UsageOption,
  nodePods: NodePods,
  diagnostics: Diagnostics,
  nodeMemoryBytes = Infinity,
): GatheredUsage {
  const byContainer = containerMatcher(nodePods, diagnostics);
  const inFile = byContainer(mapping.entries().map(([id, field]) => readUsage(id, field, diagnostics)));
  const measured = matchUsage(nodePods.unreadable.length > 0 ? [] : files, nodePods.pods, diagnostics);
  const specs = new Map(
    nodePods.pods.flatMap((named) =>
      named.pod.containers.map((spec) => [containerId(named.pod, spec), { named, spec }]),
    ),
  );
  const sizes = byContainer(
    typed.flatMap(({ id, size }) => {
      const bytes = size && diagnostics.parse(size, bytesSchema);
      return size && bytes !== undefined ? [{ id, field: size, bytes }] : [];
    }),
  );
  const counts = byContainer(typed.filter(({ count }) => count !== undefined));

  const leaks = byContainer(typed.filter(({ leakRate }) => leakRate));

  const gathered: GatheredUsage = { stated: new Map(), processCounts: new Map() };
  let usesProcesses = false;
  for (const id of new Set([...inFile.keys(), ...nodePods.containerIds])) {
    const [written, typedSize, typedCount, own] = [inFile.get(id), sizes.get(id), counts.get(id), specs.get(id)];
    const fromFile = measuredSize(measured.get(id), own && effectiveMemoryLimit(own.named.pod, own.spec));
    const size: Size | undefined = typedSize ?? fromFile;
    const table = measured.get(id)?.figures.table;
    const inTable =
      table &&
      own &&
      fromFile &&
      usageOfProcesses(table.processes, fromFile.bytes, own.named, own.spec, { node: nodePods.node, nodeMemoryBytes });
    const isCountStated = typedCount !== undefined || written?.field.at("processes").value !== undefined;
    const measuredCount =
      isCountStated || inTable ? undefined : measuredCountOf(measured.get(id), Boolean(size ?? written));
    const hasCount = Boolean(
      written ?? inTable ?? typedCount ?? (measured.get(id)?.figures.processes || (typedSize && !isTypedCountOpen)),
    );
    const count = hasCount ? (typedCount?.count ?? measuredCount) : processes;
    usesProcesses ||= !hasCount;
    const field = size?.field ?? typedCount?.field ?? written?.field;
    const typedLeak = leaks.get(id)?.leakRate;
    const leakBytesPerSecond = typedLeak
      ? diagnostics.parse(typedLeak, rateSchema)
      : written?.usage?.leakBytesPerSecond;
    if (!field || !(size ?? written)) {
      if (typedLeak)
        diagnostics.refuse(typedLeak, "a container that leaks needs a size to start from; write SIZE,leakRate=RATE");
      if (count !== undefined) gathered.processCounts.set(id, count);
      continue;
    }
    if (typedCount && (inTable ?? written?.usage)?.processes.some(({ oomScoreAdj }) => oomScoreAdj !== undefined))
      diagnostics.refuse(
        field,
        "a process count would replace this container's processes, and lose the fixed oom_score_adj that a file gives to one of them. Leave out the count",
      );
    const usage = inTable ? overrule(inTable, typedSize, count) : combine(written?.usage, size, count);
    if (usage && (typedSize ?? typedCount)) {
      const bytes = size?.bytes ?? usageBytesOf(usage);
      const sharers = count ?? sum(usage.processes.map((spec) => spec.count));
      checkSizes(field, bytes, bytes, sharers, diagnostics);
    }
    const doubts = {
      ...(leakBytesPerSecond && { leakBytesPerSecond }),
      ...(!hasCount && count === undefined && { isCountAssumed: true }),
      ...((measuredCount ?? 0) > 1 && { isSplitAssumed: true }),
      ...(size?.workingSetBytes !== undefined && { workingSetBytes: size.workingSetBytes }),
      ...(size?.measured && { measured: size.measured }),
    };
    gathered.stated.set(id, { id, field, usage: usage && { ...usage, ...doubts } });
  }
  if (processes !== undefined && !usesProcesses)
    diagnostics.note(
      "warning: --processes: every container has a count already. Change one with --usage ID=processes=N",
    );
  return gathered;
}

/**
 * Swap and shared files can make the sum exceed a limit that the container really stayed within. Sources round small
 * sizes down to 0.
 */
function measuredSize(measurement: Measurement | undefined, limitBytes = Infinity): Size | undefined {
  const sizes = measurement && sizesOf(measurement.figures);
  if (!sizes) return undefined;
  const { table, rss = table?.resident.estimate ?? Infinity } = measurement.figures;
  const bytes = Math.max(
    rss <= limitBytes ? Math.min(sizes.kernelBytes, limitBytes) : sizes.kernelBytes,
    SMALLEST_PROCESS_BYTES,
  );
  const workingSetBytes = Math.max(Math.min(sizes.evictionBytes, limitBytes), SMALLEST_PROCESS_BYTES);
  const { field, ...measured } = measurement;
  return { field, bytes, measured, ...(workingSetBytes !== bytes && { workingSetBytes }) };
}

/** Several processes of unknown size leave the verdict as uncertain as an unknown count does. */
function measuredCountOf(measurement: Measurement | undefined, hasSize: boolean): number | undefined {
  const count = measurement?.usual?.processes ?? measurement?.figures.processes;
  return count && (hasSize || count === 1) ? Math.min(count, MOST_PROCESSES) : undefined;
}

function combine(written: Usage | undefined, size: Size | undefined, count: number | undefined): Usage | undefined {
  if (size)
    return written && count === undefined ? resize(written, size.bytes) : atMostProcesses(size.bytes, count ?? 1);
  return written && count !== undefined ? withCount(written, count) : written;
}

/** The command line may replace a process table's size or its count. */
function overrule(inTable: Usage, size: Size | undefined, count: number | undefined): Usage {
  const sized = size ? { ...inTable, ...resize(inTable, size.bytes) } : inTable;
  return count === undefined ? sized : withCount(sized, count);
}

/** The same processes in the same proportions, with no burst. */
function resize(usage: Usage, totalBytes: number): Usage {
  const processes = usage.processes.map((spec) => {
    const bytes = Math.max(SMALLEST_PROCESS_BYTES, Math.floor((spec.burstBytes / usageBytesOf(usage)) * totalBytes));
    return { ...spec, bytes, burstBytes: bytes };
  });
  return { processes };
}

/** Refuses unknown ids. An entry for a controller applies to each of its replicas that has no entry of its own. */
function containerMatcher(
  nodePods: NodePods,
  diagnostics: Diagnostics,
): <Entry extends { id: string; field: Field }>(entries: readonly Entry[]) => Map<string, Entry> {
  return (entries) => {
    if (entries.length === 0) return new Map();
    const replicas = listContainersByOwner(nodePods.pods);
    const known = new KnownIds(
      [...nodePods.containerIds, ...replicas.keys()],
      "running container",
      nodePods.unreadable,
    );
    for (const { id, field } of entries) known.check(id, field, diagnostics);
    const all = [
      ...entries.flatMap((one) => (replicas.get(one.id) ?? []).map((id) => ({ ...one, id }))),
      ...entries.filter(({ id }) => !replicas.has(id)),
    ];
    return new Map(all.map((one) => [one.id, one]));
  };
}
