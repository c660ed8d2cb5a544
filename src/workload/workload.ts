import type { TestedDomain } from "../kernel/oom-domain.ts";
import type { Formula } from "../kubernetes/formulas/formula.ts";
import type { KubeletFeatures } from "../kubernetes/kubelet-version.ts";
import { asSeenBy, featuresOf } from "../kubernetes/kubelet-version.ts";
import type { Pod } from "../kubernetes/pod.ts";
import type { Measurement } from "../manifests/usage/match-usage.ts";
import type { MeasuredNode } from "../manifests/usage/usage-row.ts";
import type { Scenario } from "../model/simulate.ts";
import { sum } from "../util/numbers.ts";
import type { KubeletMemory } from "./kubelet-memory.ts";

/** Identical processes. The sizes are those of each process. */
export interface ProcessSpec {
  /** Without a name, the processes are identified by their container's id. */
  name?: string;
  count: number;
  bytes: number;
  burstBytes: number;
  /** In place of the formula's oom_score_adj. */
  oomScoreAdj?: number;
}

/** What one container runs. The first process is its process 1, whose death ends it. */
export interface Usage {
  processes: ProcessSpec[];
  /** For all its processes together. Without it they burst as fast as they can. */
  burstBytesPerSecond?: number;
  /** Under live pressure, the container grows by this much each second until it dies. */
  leakBytesPerSecond?: number;
  /** Its source gave a size and no count, so one process is assumed. */
  isCountAssumed?: boolean;
  /** Its source counted the processes and did not give their sizes, so equal ones are assumed. */
  isSplitAssumed?: boolean;
  /** What the kubelet evicts by, where it was measured apart from what the kernel counts. */
  workingSetBytes?: number;
  /** The figures that the size came from, if a file measured it. */
  measured?: Pick<Measurement, "figures" | "usual">;
  /** Only a process table gives this: what the container holds, as a share of its processes' sizes. Processes share pages. */
  heldShare?: number;
  staleAdj?: StaleAdj;
}

/** A measured `oom_score_adj` that today's formula does not give the container, as after an in-place resize. */
export interface StaleAdj {
  oomScoreAdj: number;
  /** The container's request and the node's capacity when the value was measured. */
  requestBytes: number;
  capacityBytes: number;
  /** Nothing shows that the kubelet set the value, so the container's first process may have set it. */
  mayBeOwn: boolean;
}

/** `evicted` has pod names. The other fields have ids of containers or of named processes. */
export interface Expectation {
  survives?: string[];
  victim?: string[];
  /** The first victims. */
  order?: string[];
  /** The first pods that the kubelet evicts. */
  evicted?: string[];
}

export const PRESSURES = ["sudden", "slow", "live"] as const;
export type Pressure = (typeof PRESSURES)[number];

export interface Workload {
  name: string;
  description: string;
  nodeMemoryBytes: number;
  /** Where the node's size was given, for messages. */
  nodeMemorySource: string;
  /** Where memory runs out. With `container`, each container that bursts past its limit does so in turn. */
  domain: TestedDomain;
  /** The limit of the pods' cgroup. It is there if and only if the domain is `pods`. */
  podsLimitBytes?: number;
  /** The memory that a Node reserves for the system. It is 0 if the workload already says where memory runs out. */
  reservedBytes: number;
  /** Like `reservedBytes`, these count only where the workload does not say where memory runs out. */
  hugePageBytes?: number;
  /** What was measured outside pods. */
  systemBytes?: number;
  /** What the node's process table showed outside its containers. `outside` then has daemons from that table. */
  measuredNode?: MeasuredNode;
  swapBytes: number;
  kubelet: KubeletFeatures;
  /** `node.kubelet`. Its reservations are also in `reservedBytes`. */
  kubeletMemory?: KubeletMemory;
  /** As `--kubernetes` gave it. It wins over a Node's. */
  kubernetesVersion?: string;
  /** Of the Node's kubelet, where the manifests give it. */
  nodeKubeletMinor?: number;
  /** Whether a kill takes the victim's whole container. */
  groupKill: boolean;
  pressure: Pressure;
  /** With requests defaulted as the API server would. */
  pods: Pod[];
  /** By container id. A running container that has none gets an assumed size. */
  usage: ReadonlyMap<string, Usage>;
  /** By container id, for those that have a count and no size. */
  processCounts: ReadonlyMap<string, number>;
  /** Each list has the ids of one container in all the pods of one owner. */
  replicas: string[][];
  /**
   * The ids that each OWNER/CONTAINER matches, and the ids or pod names that each other owner's name in `expect`
   * matches.
   */
  owned: ReadonlyMap<string, string[]>;
  /** By pod name, for those that have one. */
  namespaces: ReadonlyMap<string, string>;
  /** No manifest gives their values, so 0 is assumed. */
  unknownPriorityClasses: string[];
  /** No manifest gives their overheads, so 0 is assumed. Each has the names of its pods. */
  unknownRuntimeClasses: ReadonlyMap<string, string[]>;
  /** Processes that belong to no pod. */
  outside: (ProcessSpec & { name: string })[];
  /** By pod name: the formula that scores the pod, whichever is under test. */
  pinnedFormulas: ReadonlyMap<string, Formula>;
  expect?: Expectation;
  /**
   * If this is set, memory runs out because these containers grow. The kills go on until the scenario ends or an
   * expected survivor dies.
   */
  growers?: Growers;
}

export interface Growers {
  scenario: Scenario;
  /** Container ids. */
  containers: string[];
  /** Ends a trial sooner. */
  mostKills?: number;
}

export function processId(container: string, { name }: ProcessSpec): string {
  return name === undefined ? container : `${container}/${name}`;
}

/** With each owner's name replaced by those of its pods. */
export function resolveIds({ owned }: Workload, ids: readonly string[]): string[] {
  return ids.flatMap((id) => owned.get(id) ?? id);
}

export function usageBytesOf({ processes, heldShare = 1 }: Usage): number {
  return Math.round(heldShare * processes.reduce((total, { count, burstBytes }) => total + count * burstBytes, 0));
}

export function equalProcesses(totalBytes: number, count: number): Usage {
  const bytes = Math.floor(totalBytes / count);
  return { processes: [{ count, bytes, burstBytes: bytes }] };
}

/** What the kernel weighs `oom_score_adj` by, unless a container's own limit is hit. The kubelet sets no swap limit on the pods' cgroup, so swap counts there too. */
export function oomTotalBytes({ podsLimitBytes, nodeMemoryBytes, swapBytes }: Workload): number {
  return (podsLimitBytes ?? nodeMemoryBytes) + swapBytes;
}

/** `evicted` needs slow pressure. A `victim` or an `order` beside it needs sudden pressure. */
export function underNeededPressures(workload: Workload): Workload[] {
  const { evicted, victim, order } = workload.expect ?? {};
  if (!evicted || workload.pressure === "live") return [workload];
  if (workload.pressure === "sudden") return [workload, { ...workload, pressure: "slow" }];
  return victim || order ? [workload, { ...workload, pressure: "sudden" }] : [workload];
}

/** The workload as the kubelet of each version sees it. With no versions, the workload is returned unchanged. */
export function onVersions(workload: Workload, versions: readonly string[]): Workload[] {
  if (versions.length === 0) return [workload];
  return versions.map((kubernetesVersion) => {
    const kubelet = featuresOf(kubernetesVersion);
    return { ...workload, kubernetesVersion, kubelet, pods: workload.pods.map((pod) => asSeenBy(kubelet, pod)) };
  });
}

/** The count is now stated, and so is the equal split. */
export function withCount(stated: Usage, count: number): Usage {
  const { isCountAssumed: _, isSplitAssumed: __, heldShare = 1, ...usage } = stated;
  const bytes = Math.floor((heldShare * sum(usage.processes.map((spec) => spec.count * spec.bytes))) / count);
  return { ...usage, processes: [{ count, bytes, burstBytes: Math.floor(usageBytesOf(stated) / count) }] };
}
