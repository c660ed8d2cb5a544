import { containerId, type Pod, runningContainers } from "../kubernetes/pod.ts";
import type { NamedPod } from "../manifests/name-pods.ts";
import type { PodSource } from "../manifests/pod-source.ts";
import type { Figures } from "../manifests/usage/usage-row.ts";
import { outsideId } from "../model/kill.ts";
import {
  exactly,
  findLimits,
  type Memory,
  type Node,
  type NodeContainer,
  type NodeLimits,
  type ProcessShape,
  type Range,
} from "../model/node.ts";
import { sum } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { shapeOf, staleAdjOf } from "./measured-processes.ts";
import { type Usage, usageBytesOf, type Workload } from "./workload.ts";

/** The workload as the model takes it. `sources` are a cluster's pods, in the order of the workload's. */
export function nodeOf(workload: Workload, sources: readonly NamedPod[] = []): Node {
  const { nodeMemoryBytes, kubelet, replicas } = workload;
  const templates = new Map(replicas.flatMap((ids) => ids.map((id) => [id, ids[0]])));
  const pods = workload.pods.map((pod, index) => ({
    pod,
    containers: containersOf(pod, { workload, templates, source: sources[index]?.source }),
  }));
  const processes = workload.outside.map(({ name, bytes, oomScoreAdj = 0 }) => ({
    id: outsideId(name),
    bytes,
    oomScoreAdj,
  }));
  const daemons = { totalBytes: nodeMemoryBytes + workload.swapBytes, processes };
  return { capacityBytes: nodeMemoryBytes, ...limitsOf(workload), kubelet, pods, daemons };
}

/** If only the pod is given, every measurement is missing. */
export function containersOf(
  pod: Pod,
  {
    workload,
    templates,
    source,
  }: { workload?: Workload; templates?: ReadonlyMap<string, string | undefined>; source?: PodSource } = {},
): NodeContainer[] {
  return runningContainers(pod).map((spec) => {
    const { name, resources } = spec;
    const id = containerId(pod, { name });
    const stated = workload?.usage.get(id);
    // The kubelet lets a container swap in proportion to its request.
    const mostSwapBytes = workload
      ? Math.ceil((workload.swapBytes * (resources.requests.memory ?? 0)) / workload.nodeMemoryBytes)
      : 0;
    const { figures, usual } = stated?.measured ?? {};
    const peak = stated && memoryOf(stated, figures, mostSwapBytes);
    const shape = workload && stated?.heldShare !== undefined ? shapeOf(stated, workload.groupKill) : undefined;
    return {
      id,
      name,
      template: templates?.get(id) ?? id,
      usual: stated && usual ? memoryOf(stated, { ...figures, ...usual }, mostSwapBytes) : peak,
      peak,
      processes: stated ? countOf(stated) : workload?.processCounts.get(id),
      hasEqualProcesses: stated !== undefined && !stated.isSplitAssumed && !shape,
      shape: shape && { ...shape, unseenBytes: unseenBytesOf(shape, figures, peak) },
      staleAdj: workload && staleAdjOf(workload, stated, pod, spec),
      cpuMillicores: figures?.cpuMillicores,
      volumeBytes: source?.memoryVolumeBytes.get(name) ?? 0,
      wasResized: !hasMeasuredAdj(figures) && (source?.resizedInPlace.includes(name) ?? false),
      isWaiting: source?.restartingAfterOom.includes(name) ?? false,
    };
  });
}

function hasMeasuredAdj(figures: Figures | undefined): boolean {
  return figures?.table?.processes[0]?.oomScoreAdj !== undefined;
}

/** `ps` shows no swap, and a history may have a peak above the table. Such memory may all be in one process. */
function unseenBytesOf({ workerBytes }: ProcessShape, figures: Figures | undefined, peak: Memory | undefined): Range {
  if (!figures?.table || !peak) return exactly(0);
  const seenBytes = sum(figures.table.processes.map(({ rss, swap = 0 }) => rss + swap));
  const bytes = Math.max(0, peak.resident.estimate - seenBytes);
  const unknownSwapBytes = (peak.swap?.most ?? 0) - (peak.swap?.estimate ?? 0);
  return { least: 0, estimate: workerBytes === undefined ? bytes : 0, most: bytes + unknownSwapBytes };
}

/** A stated pods' limit settles where memory runs out. */
export function limitsOf(workload: Workload): NodeLimits {
  const {
    nodeMemoryBytes: capacityBytes,
    podsLimitBytes,
    swapBytes,
    reservedBytes,
    hugePageBytes = 0,
    systemBytes,
    measuredNode,
  } = workload;
  if (podsLimitBytes !== undefined) return { totals: [podsLimitBytes + swapBytes], podsBytes: podsLimitBytes };
  const podsUsageBytes = reservedBytes > 0 ? sumOverUsage(workload, (usage) => usualOf(usage).resident.estimate) : 0;
  const tableSystemBytes = measuredNode && {
    least: Math.min(measuredNode.daemonBytes, measuredNode.systemBytes ?? Infinity),
    most: measuredNode.systemBytes,
  };
  const { totals, podsBytes } = findLimits({
    capacityBytes,
    swapBytes,
    reservedBytes,
    hugePageBytes,
    systemBytes,
    tableSystemBytes,
    podsUsageBytes,
  });
  return { totals, podsBytes: measuredNode ? Math.max(0, podsBytes - measuredNode.unknownPodsBytes) : podsBytes };
}

/**
 * Why the measurements cannot all describe this node at one moment, or undefined if they can. The medians of a history
 * are allowed to exceed the node.
 */
export function whyOverfull(workload: Workload): string | undefined {
  const bytes = sumOverUsage(workload, ({ measured }) => (measured?.usual ? 0 : (measured?.figures.workingSet ?? 0)));
  return bytes > workload.nodeMemoryBytes
    ? `the containers' working sets add up to ${formatBytes(bytes)}, which is more than the node's ${formatBytes(workload.nodeMemoryBytes)}. Give usage that was measured at one moment, and the node's real size`
    : undefined;
}

function sumOverUsage({ usage }: Workload, bytesOf: (usage: Usage) => number): number {
  return sum(Array.from(usage.values(), bytesOf));
}

function usualOf(usage: Usage): Memory {
  return memoryOf(usage, usage.measured && { ...usage.measured.figures, ...usage.measured.usual }, 0);
}

function countOf({ isCountAssumed, isSplitAssumed, measured, processes, heldShare }: Usage): number | undefined {
  if (isCountAssumed) return undefined;
  if (heldShare !== undefined && measured?.figures.table) return measured.figures.table.processes.length;
  const measuredCount = isSplitAssumed ? (measured?.usual?.processes ?? measured?.figures.processes) : undefined;
  return measuredCount ?? sum(processes.map(({ count }) => count));
}

/** A stated size is exact. The kernel counts RSS, mapped files and swap, and a working set also holds page cache. */
function memoryOf(usage: Usage, figures: Figures | undefined, mostSwapBytes: number): Memory {
  if (!figures) return { resident: exactly(usageBytesOf(usage)), workingSetBytes: usageBytesOf(usage) };
  const { rss, mappedFile, unnamed, table, swap = table?.swapBytes } = figures;
  // The kernel reclaims page cache before it kills, so a table's processes hold all that the container keeps.
  const workingSetBytes =
    figures.workingSet ?? unnamed ?? (table && Math.max(table.resident.estimate, (rss ?? 0) + (mappedFile ?? 0)));
  const inMemory =
    rss === undefined
      ? (table?.resident ?? {
          least: 0,
          estimate: unnamed ?? workingSetBytes ?? 0,
          most: Math.max(unnamed ?? 0, workingSetBytes ?? 0),
        })
      : mappedFile === undefined
        ? { least: rss, estimate: rss, most: Math.max(rss, workingSetBytes ?? Infinity) }
        : exactly(rss + mappedFile);
  const { least, estimate, most } = inMemory;
  const inSwap = swap === undefined ? { least: 0, estimate: 0, most: mostSwapBytes } : exactly(swap);
  return {
    resident: { least: least + inSwap.least, estimate: estimate + inSwap.estimate, most: most + inSwap.most },
    swap: inSwap,
    workingSetBytes,
  };
}

/**
 * The workload with the pods' cgroup as the place where memory runs out. Undefined unless its Node implies such a limit
 * and nothing rules it out.
 */
export function atPodsLimit(workload: Workload): Workload | undefined {
  if (workload.reservedBytes === 0 || workload.podsLimitBytes !== undefined) return undefined;
  const podsLimitBytes = workload.nodeMemoryBytes - workload.reservedBytes;
  const isPossible = limitsOf(workload).totals.includes(podsLimitBytes + workload.swapBytes);
  return isPossible ? { ...workload, domain: "pods", podsLimitBytes, outside: [] } : undefined;
}

/** The workload where memory runs out first, if a measurement of the system shows that the pods' cgroup does. */
export function atMeasuredLimit(workload: Workload): Workload {
  const isMeasured = workload.pressure !== "live" && (workload.systemBytes ?? workload.measuredNode) !== undefined;
  return (isMeasured && limitsOf(workload).totals.length === 1 && atPodsLimit(workload)) || workload;
}

/** What is used outside pods, if anything measured that. `ps` shows only the daemons' share. */
export function systemBytesOf({ systemBytes, measuredNode }: Workload): number | undefined {
  return systemBytes ?? measuredNode?.systemBytes ?? (measuredNode?.daemonBytes || undefined);
}
