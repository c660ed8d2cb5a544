// A container's processes as a process table shows them: their sizes, who set their oom_score_adj, and how they grow.

import { isDeepStrictEqual } from "node:util";
import { legacy } from "../kubernetes/formulas/legacy.ts";
import { featuresOf } from "../kubernetes/kubelet-version.ts";
import { GUARANTEED_ADJ, isBurstableAdj, PAUSE_ADJ, podOomScoreAdjs } from "../kubernetes/oom-score-adj.ts";
import { type Container, effectiveMemoryRequest, type Pod } from "../kubernetes/pod.ts";
import type { NamedPod } from "../manifests/name-pods.ts";
import type { NodeObject } from "../manifests/node-object.ts";
import type { TableProcess } from "../manifests/usage/process-table.ts";
import { MOST_PROCESSES } from "../manifests/usage/usage-option.ts";
import { badnessOf, bytesWithBadness } from "../model/kill.ts";
import type { ProcessShape } from "../model/node.ts";
import { groupBy } from "../util/group-by.ts";
import { sum } from "../util/numbers.ts";
import { SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import type { ProcessSpec, StaleAdj, Usage, Workload } from "./workload.ts";

/**
 * This many processes of each oom_score_adj in a container keep their own size. The smaller ones become one group, at
 * their average size.
 */
const MOST_SINGLED_OUT = 4;
const MOST_DAEMONS = 8;
/** With more than this share of a container's memory, the largest process is the one that grows. */
const MAIN_PROCESS_SHARE = 0.8;

/** The size at which the model gives the process the kernel's badness. */
function bytesOf({ rss, swap = 0, pageTables }: TableProcess): number {
  const bytes = pageTables === undefined ? rss + swap : bytesWithBadness(rss + swap + pageTables);
  return Math.max(SMALLEST_PROCESS_BYTES, bytes);
}

/** `heldBytes` is what the container holds. `nodeMemoryBytes` counts only if there is no Node. */
export function usageOfProcesses(
  processes: readonly TableProcess[],
  heldBytes: number,
  { pod, source }: NamedPod,
  container: Container,
  { node, nodeMemoryBytes }: { node: NodeObject | undefined; nodeMemoryBytes: number },
): Usage {
  const first = processes.find(({ innerPid }) => innerPid === 1) ?? processes.reduce((a, b) => (b.pid < a.pid ? b : a));
  const running = source.beforeChange ?? pod;
  const runningSpec = running.containers.find(({ name }) => name === container.name) ?? container;
  const capacityBytes = node?.size?.bytes ?? nodeMemoryBytes;
  const computed = podOomScoreAdjs(legacy, running, capacityBytes, featuresOf(node?.kubeletVersion))(runningSpec);

  // Every process starts with the kubelet's value. A value that no kubelet gives this QoS class is the process's own.
  const { oomScoreAdj: firstAdj = computed } = first;
  const isStale =
    !processes.some(({ oomScoreAdj = computed }) => oomScoreAdj === computed) &&
    (isBurstableAdj(computed) ? isBurstableAdj(firstAdj) : computed === GUARANTEED_ADJ && firstAdj === PAUSE_ADJ);
  const kubeletAdj = isStale ? firstAdj : computed;
  // A change to one container of a template replaces the whole pod.
  const resourcesOf = (one: Pod): unknown => [
    one.resources,
    new Map(one.containers.map((spec) => [spec.name, spec.resources])),
  ];
  const restarts = !isDeepStrictEqual(resourcesOf(running), resourcesOf(pod));
  const staleAdj: StaleAdj = {
    oomScoreAdj: kubeletAdj,
    requestBytes: effectiveMemoryRequest(pod, container),
    capacityBytes,
    mayBeOwn: isBurstableAdj(computed) && !source.resizedInPlace.includes(container.name),
  };

  const specOf = (alike: readonly TableProcess[], name: string): ProcessSpec => {
    const [bytes, oomScoreAdj = kubeletAdj] = [
      Math.floor(sum(alike.map(bytesOf)) / alike.length),
      alike[0]?.oomScoreAdj,
    ];
    return {
      ...(processes.length > 1 && { name }),
      count: Math.min(alike.length, MOST_PROCESSES),
      bytes,
      burstBytes: bytes,
      ...(oomScoreAdj !== kubeletAdj && { oomScoreAdj }),
    };
  };
  const single = (one: TableProcess): ProcessSpec => specOf([one], `${one.name}-${one.pid}`);
  const largestFirst = processes.filter((one) => one !== first).sort((a, b) => bytesOf(b) - bytesOf(a));
  const specs = [
    single(first),
    ...[...groupBy(largestFirst, ({ oomScoreAdj }) => oomScoreAdj)].flatMap(([adj = kubeletAdj, alike]) => [
      ...alike.slice(0, MOST_SINGLED_OUT).map(single),
      ...(alike.length > MOST_SINGLED_OUT
        ? [specOf(alike.slice(MOST_SINGLED_OUT), adj === kubeletAdj ? "others" : `others-at-${adj}`)]
        : []),
    ]),
  ];
  return {
    processes: specs,
    heldShare: heldBytes / sum(specs.map(({ count, bytes }) => count * bytes)),
    ...(isStale && !restarts && { staleAdj }),
  };
}

/** A container gets a new value once it restarts with another request, or on a node of another size. */
export function staleAdjOf(
  workload: Workload,
  usage: Usage | undefined,
  pod: Pod,
  spec: Container,
): StaleAdj | undefined {
  const stale = usage?.staleAdj;
  return stale?.capacityBytes === workload.nodeMemoryBytes && stale.requestBytes === effectiveMemoryRequest(pod, spec)
    ? stale
    : undefined;
}

/**
 * The container grows in its largest process if that process dominates. Otherwise it adds workers of the median size,
 * weighted by memory.
 */
export function growingProcessOf({ processes }: Usage): { spec: ProcessSpec; addsWorkers: boolean } | undefined {
  const totalBytes = sum(processes.map(({ count, bytes }) => count * bytes));
  let seenBytes = 0;
  const spec = processes
    .toSorted((a, b) => b.bytes - a.bytes)
    .find(({ count, bytes }) => {
      seenBytes += count * bytes;
      return seenBytes >= totalBytes / 2;
    });
  return spec && { spec, addsWorkers: spec.bytes <= MAIN_PROCESS_SHARE * totalBytes };
}

export function shapeOf(usage: Usage, groupKill: boolean): ProcessShape | undefined {
  const grower = growingProcessOf(usage);
  const byAdj = groupBy(
    usage.processes.toSorted((a, b) => b.bytes - a.bytes),
    ({ oomScoreAdj }) => oomScoreAdj,
  );
  const largest = [...byAdj.values()].map(([{ bytes, oomScoreAdj }]) => ({ bytes, ownAdj: oomScoreAdj }));
  const main = largest.find(({ ownAdj }) => ownAdj === grower?.spec.oomScoreAdj);
  if (!grower || !main) return undefined;
  const workerBytes = grower.addsWorkers ? grower.spec.bytes : undefined;
  return { main, others: largest.filter((one) => one !== main), workerBytes, groupKill };
}

/** The daemons that the kernel would kill first. Those that it would kill after every Guaranteed container are left out. */
export function listDaemons(daemons: readonly TableProcess[], totalBytes: number): Workload["outside"] {
  return daemons
    .flatMap((one) => {
      const { pid, name, oomScoreAdj = 0 } = one;
      if (pid === 1 || oomScoreAdj < GUARANTEED_ADJ) return [];
      const bytes = bytesOf(one);
      return { name: `${name}-${pid}`, count: 1, bytes, burstBytes: bytes, oomScoreAdj };
    })
    .sort((a, b) => badnessOf(b.bytes, b.oomScoreAdj, totalBytes) - badnessOf(a.bytes, a.oomScoreAdj, totalBytes))
    .slice(0, MOST_DAEMONS);
}
