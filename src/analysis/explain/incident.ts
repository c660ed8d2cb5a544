import { badness, countingErrorBytes } from "../../kernel/badness.ts";
import { identifyCgroup } from "../../kernel/cgroup-path.ts";
import type { OomEvent, Task } from "../../kernel/log/oom-event.ts";
import { rankTasks } from "../../kernel/log/rank-tasks.ts";
import { type OomDomain, oomDomainOf } from "../../kernel/oom-domain.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { CURRENT_KUBELET, type KubeletFeatures } from "../../kubernetes/kubelet-version.ts";
import { containerOomScoreAdj, GUARANTEED_ADJ, isBurstableAdj, PAUSE_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { type Container, containerId, type Pod } from "../../kubernetes/pod.ts";
import { qosClass } from "../../kubernetes/qos.ts";
import type { PodIdentity } from "../../manifests/pod-source.ts";
import type { Reservation } from "../../model/reservation.ts";

/** What the user's manifests say of the node where a kill happened. */
export interface NodeManifests {
  pods: { pod: Pod; identity: PodIdentity }[];
  capacityBytes?: number;
  cpus?: number;
  /** Absent unless a Node states its capacity and its allocatable memory. `manifests` are the files that were read. */
  reservation?: Reservation & { node: string; hugePageBytes: number; manifests: readonly string[] };
  kubelet: KubeletFeatures;
  /** In bytes by container id, from before the kill. */
  usage?: ReadonlyMap<string, number>;
}

export interface KnownContainer {
  id: string;
  pod: Pod;
  container: Container;
  kubelet: KubeletFeatures;
  /** As `--usage` gave it. */
  usageBytes?: number;
}

/** A process that the kernel could have chosen. */
export interface LoggedProcess {
  task: Task;
  badness: number;
  /** Resident and swapped. */
  bytes: number;
  /** The containers of the manifests that it could belong to. */
  fits: KnownContainer[];
}

/** All that is known about one kill. */
export interface Incident {
  event: OomEvent;
  place: OomDomain;
  /** The limit was a container's, or a pod's in which no formula can change the victim. */
  isAtOwnLimit: boolean;
  /** What the kubelet divides by. A cgroup's limit says nothing about it. */
  capacityBytes: number | null;
  /** From the Node. Without one, twice the least number of CPUs that the report's `CPU:` line implies. */
  cpus: number;
  countingErrorPages: number;
  /** Highest badness first. Empty where the log has no table or no total. */
  rows: LoggedProcess[];
  victim: ReturnType<typeof identifyCgroup> & {
    row: LoggedProcess | undefined;
    oomScoreAdj: number | null;
    fits: KnownContainer[];
    /** By pod UID or container id, and so beyond doubt. */
    isMatched: boolean;
  };
  /** Those of the manifests that run and have no row with their `oom_score_adj`. Their rows may have been left out. */
  unlisted: KnownContainer[];
  hasManifests: boolean;
  reservation: NodeManifests["reservation"];
  /** False if a pod's process has an oom_score_adj that fits no container in the manifests. Any process may then belong to a pod that they lack. */
  manifestsCoverNode: boolean;
}

export function toIncident(
  event: OomEvent,
  manifests: NodeManifests | undefined,
  givenCapacityBytes?: number,
): Incident {
  const loggedCapacityBytes = event.ramPages && event.pageSize ? event.ramPages * event.pageSize : null;
  const capacityBytes = givenCapacityBytes ?? manifests?.capacityBytes ?? loggedCapacityBytes;
  const known = (manifests?.pods ?? []).flatMap(({ pod, identity }) =>
    pod.containers.map((container) => ({
      identity,
      id: containerId(pod, container),
      pod,
      container,
      kubelet: manifests?.kubelet ?? CURRENT_KUBELET,
      usageBytes: manifests?.usage?.get(containerId(pod, container)),
    })),
  );

  // The victim was within the cgroup whose limit was hit.
  const cgroup = identifyCgroup(event.victimCgroup ?? event.limitCgroup ?? "");
  const { oomScoreAdj } = event.victim;
  const byContainerId = known.filter(
    ({ identity, container }) => identity.containerNamesById.get(cgroup.containerId ?? "") === container.name,
  );
  const byUid = known.filter(
    ({ identity }) => cgroup.podUid !== null && [identity.uid, identity.staticUid].includes(cgroup.podUid),
  );
  const withItsAdj = known.filter((one) => kubeletAdjOf(one, capacityBytes) === oomScoreAdj);
  const inferred = withItsAdj.filter(({ identity, pod }) =>
    // A pod with another UID is ruled out, and so is every pod if the victim was in none.
    event.victimCgroup === null ? true : cgroup.podUid !== null && !identity.uid && qosClass(pod) === cgroup.qos,
  );
  const isPause = oomScoreAdj === PAUSE_ADJ;
  const inItsPod = byUid.length > 1 && capacityBytes !== null ? byUid.filter((one) => withItsAdj.includes(one)) : byUid;
  const matched = byContainerId.length > 0 ? byContainerId : isPause ? [] : inItsPod;
  const fits = matched.length > 0 ? matched : inferred;

  const place = oomDomainOf(event);
  const soleCandidatePod = place === "pod" ? (byContainerId[0] ?? byUid[0])?.pod : undefined;
  const candidates = known.filter(
    ({ pod, container }) => container.role !== "init" && pod === (soleCandidatePod ?? pod),
  );
  const byAdj = new Map<number | undefined, typeof known>();
  for (const one of candidates) {
    const adj = kubeletAdjOf(one, capacityBytes);
    byAdj.set(adj, [...(byAdj.get(adj) ?? []), one]);
  }

  const rows = (rankTasks(event) ?? []).map(({ item: task, badness }) => ({
    task,
    badness,
    bytes: (task.residentPages + task.swapPages) * (event.pageSize ?? 0),
    fits: task.pid === event.victim.pid ? fits : (byAdj.get(task.oomScoreAdj) ?? []),
  }));
  const isBeyondFormulas =
    (cgroup.qos !== null && cgroup.qos !== "Burstable") ||
    (soleCandidatePod !== undefined && candidates.length === 1) ||
    (event.tableIsComplete && event.tasks.filter((task) => task.oomScoreAdj > PAUSE_ADJ).length === 1);
  const isAccountedFor = (adj: number): boolean =>
    byAdj.has(adj) ||
    (!isBurstableAdj(adj) && (!holdsOnlyPods({ place }) || [PAUSE_ADJ, GUARANTEED_ADJ].includes(adj)));
  const manifestsCoverNode = rows.every(({ task }) => isAccountedFor(task.oomScoreAdj));
  const row = rows.find(({ task }) => task.pid === event.victim.pid);
  const victim = {
    ...cgroup,
    row,
    oomScoreAdj,
    fits,
    isMatched: byContainerId.length > 0 || (matched.length > 0 && byUid.length === 1),
  };
  const cpus = manifests?.cpus ?? 2 * ((event.cpu ?? 0) + 1);
  return {
    event,
    cpus,
    // Real processes run on every CPU.
    countingErrorPages: countingErrorBytes({ pageBytes: 1, cpus }, cpus),
    place,
    isAtOwnLimit: place === "container" || (place === "pod" && isBeyondFormulas),
    capacityBytes,
    rows,
    victim,
    unlisted: [...byAdj]
      .filter(([adj]) => !rows.some(({ task }) => task.oomScoreAdj === adj))
      .flatMap(([, all]) => all.filter(({ container }) => container.isRunning !== false)),
    hasManifests: manifests !== undefined,
    reservation: manifests?.reservation,
    manifestsCoverNode,
  };
}

/** Undefined for a Burstable container on a node of unknown size. */
export function kubeletAdjOf(
  { pod, container, kubelet }: KnownContainer,
  capacityBytes: number | null,
): number | undefined {
  const adj = containerOomScoreAdj(legacy, pod, container, capacityBytes ?? Number.MAX_SAFE_INTEGER, kubelet);
  return capacityBytes === null && isBurstableAdj(adj) ? undefined : adj;
}

export function soleContainer(fits: readonly KnownContainer[]): KnownContainer | undefined {
  return fits.length === 1 ? fits[0] : undefined;
}

export function describeRow({ task, fits }: LoggedProcess): string {
  const container = soleContainer(fits);
  return `${task.name} (pid ${task.pid}${container ? `, inferred to be ${container.id}` : ""})`;
}

export function badnessWithAdj({ totalPages }: OomEvent, row: LoggedProcess, adj: number): number {
  return badness(row.badness, adj - row.task.oomScoreAdj, totalPages ?? 0);
}

/** Whether every row of the table is a pod's process. */
export function holdsOnlyPods({ place }: Pick<Incident, "place">): boolean {
  return place === "pods" || place === "pod" || place === "container";
}
