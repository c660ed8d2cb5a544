import { containerId, type Pod, runningContainers } from "../kubernetes/pod.ts";
import type { NamedPod } from "../manifests/name-pods.ts";
import type { PodSource } from "../manifests/pod-source.ts";
import type { Figures } from "../manifests/usage/usage-row.ts";
import { exactly, findLimits, type Memory, type Node, type NodeContainer, type NodeLimits } from "../model/node.ts";
import { sum } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { type Usage, usageBytesOf, type Workload } from "./workload.ts";

/** The workload as the model takes it. `sources` are a cluster's pods, in the order of the workload's. */
export function nodeOf(workload: Workload, sources: readonly NamedPod[] = []): Node {
  const { nodeMemoryBytes, kubelet, replicas } = workload;
  const templates = new Map(replicas.flatMap((ids) => ids.map((id) => [id, ids[0]])));
  const pods = workload.pods.map((pod, index) => ({
    pod,
    containers: containersOf(pod, { workload, templates, source: sources[index]?.source }),
  }));
  return { capacityBytes: nodeMemoryBytes, ...limitsOf(workload), kubelet, pods };
}

/** With nothing but the pod, every figure is missing. */
export function containersOf(
  pod: Pod,
  {
    workload,
    templates,
    source,
  }: { workload?: Workload; templates?: ReadonlyMap<string, string | undefined>; source?: PodSource } = {},
): NodeContainer[] {
  return runningContainers(pod).map(({ name, resources }) => {
    const id = containerId(pod, { name });
    const stated = workload?.usage.get(id);
    // The kubelet lets a container swap in proportion to its request.
    const mostSwapBytes = workload
      ? Math.ceil((workload.swapBytes * (resources.requests.memory ?? 0)) / workload.nodeMemoryBytes)
      : 0;
    const { figures, usual } = stated?.measured ?? {};
    const peak = stated && memoryOf(stated, figures, mostSwapBytes);
    return {
      id,
      name,
      template: templates?.get(id) ?? id,
      usual: stated && usual ? memoryOf(stated, { ...figures, ...usual }, mostSwapBytes) : peak,
      peak,
      processes: stated ? countOf(stated) : workload?.processCounts.get(id),
      hasEqualProcesses: stated !== undefined && !stated.isSplitAssumed,
      cpuMillicores: figures?.cpuMillicores,
      volumeBytes: source?.memoryVolumeBytes.get(name) ?? 0,
      wasResized: source?.resizedInPlace.includes(name) ?? false,
      isWaiting: source?.restartingAfterOom.includes(name) ?? false,
    };
  });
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
  } = workload;
  if (podsLimitBytes !== undefined) return { totals: [podsLimitBytes + swapBytes], podsBytes: podsLimitBytes };
  const podsUsageBytes = reservedBytes > 0 ? sumOverUsage(workload, (usage) => usualOf(usage).resident.estimate) : 0;
  return findLimits({ capacityBytes, swapBytes, reservedBytes, hugePageBytes, systemBytes, podsUsageBytes });
}

/** Why the measurements cannot all be of this node at one moment, if they cannot. The medians of a history may be. */
export function whyOverfull(workload: Workload): string | undefined {
  const bytes = sumOverUsage(workload, ({ measured }) => (measured?.usual ? 0 : (measured?.figures.workingSet ?? 0)));
  return bytes > workload.nodeMemoryBytes
    ? `the containers' working sets add up to ${formatBytes(bytes)}, which is more than the node's ${formatBytes(workload.nodeMemoryBytes)}. Give usage of one moment, and the node's real size`
    : undefined;
}

function sumOverUsage({ usage }: Workload, bytesOf: (usage: Usage) => number): number {
  return sum(Array.from(usage.values(), bytesOf));
}

function usualOf(usage: Usage): Memory {
  return memoryOf(usage, usage.measured && { ...usage.measured.figures, ...usage.measured.usual }, 0);
}

function countOf({ isCountAssumed, isSplitAssumed, measured, processes }: Usage): number | undefined {
  if (isCountAssumed) return undefined;
  const measuredCount = isSplitAssumed ? (measured?.usual?.processes ?? measured?.figures.processes) : undefined;
  return measuredCount ?? sum(processes.map(({ count }) => count));
}

/** A stated size is exact. The kernel counts RSS, mapped files and swap, and a working set also holds page cache. */
function memoryOf(usage: Usage, figures: Figures | undefined, mostSwapBytes: number): Memory {
  if (!figures) return { resident: exactly(usageBytesOf(usage)), workingSetBytes: usageBytesOf(usage) };
  const { rss, mappedFile, swap, unnamed, workingSet: workingSetBytes = unnamed } = figures;
  const inMemory =
    rss === undefined
      ? { least: 0, estimate: unnamed ?? workingSetBytes ?? 0, most: Math.max(unnamed ?? 0, workingSetBytes ?? 0) }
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

/** The workload where the pods' cgroup runs out, if its Node implies a limit that nothing rules out. */
export function atPodsLimit(workload: Workload): Workload | undefined {
  if (workload.reservedBytes === 0 || workload.podsLimitBytes !== undefined) return undefined;
  const podsLimitBytes = workload.nodeMemoryBytes - workload.reservedBytes;
  const isPossible = limitsOf(workload).totals.includes(podsLimitBytes + workload.swapBytes);
  return isPossible ? { ...workload, domain: "pods", podsLimitBytes, outside: [] } : undefined;
}

/** The workload where memory runs out first, if a measurement of the system shows that the pods' cgroup does. */
export function atMeasuredLimit(workload: Workload): Workload {
  return (workload.systemBytes !== undefined && atPodsLimit(workload)) || workload;
}
