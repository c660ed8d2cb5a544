import { cgroupLevel, identifyCgroup, podsCgroupOf } from "../kernel-log/cgroup-path.ts";
import type { OomEvent, Task } from "../kernel-log/oom-event.ts";
import { rankTasks } from "../kernel-log/rank-tasks.ts";
import { countingErrorBytes } from "../model/badness.ts";
import { legacy } from "../model/formulas/legacy.ts";
import { CURRENT_KUBELET, type KubeletFeatures } from "../model/kubelet-version.ts";
import { type Container, containerId, type Pod } from "../model/pod.ts";
import { qosClass } from "../model/qos.ts";
import { GUARANTEED_SCORE, isBurstableScore, scoreContainer } from "../model/score.ts";
import type { PodIdentity } from "../workload/pod-source.ts";

/** What the user's manifests say of the node where a kill happened. */
export interface Inventory {
  pods: { pod: Pod; identity: PodIdentity }[];
  capacityBytes?: number;
  cpus?: number;
  kubelet: KubeletFeatures;
}

export interface KnownContainer {
  id: string;
  pod: Pod;
  container: Container;
  kubelet: KubeletFeatures;
}

/** A process that the kernel could have chosen. */
export interface Row {
  task: Task;
  points: number;
  /** Resident and swapped. */
  bytes: number;
  /** The containers of the manifests that it could belong to. */
  fits: KnownContainer[];
}

export type Place = "node" | "node-cgroup" | "pods" | "pod" | "container" | "cgroup" | "numa" | "unknown";

/** All that is known about one kill. */
export interface Scene {
  event: OomEvent;
  place: Place;
  /** The limit was one container's, or as good as that, so under every formula the same container loses. */
  isAtOwnLimit: boolean;
  /** What the kubelet divides by. A cgroup's limit says nothing about it. */
  capacityBytes: number | null;
  /** The Node's, or else twice the number that the log's own CPU proves. */
  cpus: number;
  countingErrorPages: number;
  /** Highest points first. Empty where the log has no table or no total. */
  rows: Row[];
  victim: ReturnType<typeof identifyCgroup> & {
    row: Row | undefined;
    oomScoreAdj: number | null;
    fits: KnownContainer[];
    /** By pod UID or container id, and so beyond doubt. */
    isMatched: boolean;
  };
  hasManifests: boolean;
  /** False if the score of what must be a pod's process fits none of them. Then any row may be of a pod that they leave out. */
  manifestsCoverNode: boolean;
}

export function setScene(event: OomEvent, inventory: Inventory | undefined, givenCapacityBytes?: number): Scene {
  const loggedCapacityBytes = event.ramPages && event.pageSize ? event.ramPages * event.pageSize : null;
  const capacityBytes = givenCapacityBytes ?? inventory?.capacityBytes ?? loggedCapacityBytes;
  const known = (inventory?.pods ?? []).flatMap(({ pod, identity }) =>
    pod.containers.map((container) => ({
      identity,
      id: containerId(pod, container),
      pod,
      container,
      kubelet: inventory?.kubelet ?? CURRENT_KUBELET,
    })),
  );

  const cgroup = identifyCgroup(event.victimCgroup ?? "");
  const { oomScoreAdj } = event.victim;
  const byContainerId = known.filter(
    ({ identity, container }) => identity.containerNamesById.get(cgroup.containerId ?? "") === container.name,
  );
  const byUid = known.filter(
    ({ identity }) => cgroup.podUid !== null && [identity.uid, identity.staticUid].includes(cgroup.podUid),
  );
  const withItsScore = known.filter((one) => kubeletScoreOf(one, capacityBytes) === oomScoreAdj);
  const inferred = withItsScore.filter(({ identity, pod }) =>
    // A pod with another UID is ruled out, and so is every pod if the victim was in none.
    event.victimCgroup === null ? true : cgroup.podUid !== null && !identity.uid && qosClass(pod) === cgroup.qos,
  );
  const isPause = oomScoreAdj === PAUSE_SCORE;
  const inItsPod =
    byUid.length > 1 && capacityBytes !== null ? byUid.filter((one) => withItsScore.includes(one)) : byUid;
  const matched = byContainerId.length > 0 ? byContainerId : isPause ? [] : inItsPod;
  const fits = matched.length > 0 ? matched : inferred;

  const place = placeOf(event);
  const soleCandidatePod = place === "pod" ? (byContainerId[0] ?? byUid[0])?.pod : undefined;
  const candidates = known.filter(
    ({ pod, container }) => container.role !== "init" && pod === (soleCandidatePod ?? pod),
  );
  const byScore = new Map<number | undefined, typeof known>();
  for (const one of candidates) {
    const score = kubeletScoreOf(one, capacityBytes);
    byScore.set(score, [...(byScore.get(score) ?? []), one]);
  }

  const rows = (rankTasks(event) ?? []).map(({ task, points }) => ({
    task,
    points,
    bytes: (task.residentPages + task.swapPages) * (event.pageSize ?? 0),
    fits: task.pid === event.victim.pid ? fits : (byScore.get(task.oomScoreAdj) ?? []),
  }));
  const isBeyondFormulas =
    (cgroup.qos !== null && cgroup.qos !== "Burstable") ||
    (soleCandidatePod !== undefined && candidates.length === 1) ||
    (event.tableIsComplete && event.tasks.filter((task) => task.oomScoreAdj > PAUSE_SCORE).length === 1);
  const isAccountedFor = (score: number): boolean =>
    byScore.has(score) ||
    (!isBurstableScore(score) && (!holdsOnlyPods({ place }) || [PAUSE_SCORE, GUARANTEED_SCORE].includes(score)));
  const manifestsCoverNode = rows.every(({ task }) => isAccountedFor(task.oomScoreAdj));
  const row = rows.find(({ task }) => task.pid === event.victim.pid);
  const victim = {
    ...cgroup,
    row,
    oomScoreAdj,
    fits,
    isMatched: byContainerId.length > 0 || (matched.length > 0 && byUid.length === 1),
  };
  const cpus = inventory?.cpus ?? 2 * ((event.cpu ?? 0) + 1);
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
    hasManifests: inventory !== undefined,
    manifestsCoverNode,
  };
}

const PAUSE_SCORE = -998;

/** Undefined for a Burstable container on a node of unknown size. */
export function kubeletScoreOf(
  { pod, container, kubelet }: KnownContainer,
  capacityBytes: number | null,
): number | undefined {
  const score = scoreContainer(legacy, pod, container, capacityBytes ?? Number.MAX_SAFE_INTEGER, kubelet);
  return capacityBytes === null && isBurstableScore(score) ? undefined : score;
}

export function soleContainer(fits: readonly KnownContainer[]): KnownContainer | undefined {
  return fits.length === 1 ? fits[0] : undefined;
}

export function describeRow({ task, fits }: Row): string {
  const container = soleContainer(fits);
  return `${task.name} (pid ${task.pid}${container ? `, inferred to be ${container.id}` : ""})`;
}

/** Whether every row of the table is a pod's process. */
export function holdsOnlyPods({ place }: Pick<Scene, "place">): boolean {
  return place === "pods" || place === "pod" || place === "container";
}

function placeOf({ constraint, isAtCgroupLimit, limitCgroup, victimCgroup }: OomEvent): Place {
  if (constraint === null) return isAtCgroupLimit ? "cgroup" : "unknown";
  if (constraint === "global") return "node";
  if (constraint !== "memcg") return "numa";
  if (limitCgroup === null) return "cgroup";
  const level = cgroupLevel(limitCgroup);
  if (level === "pods") return "pods";
  if (level === "container") return identifyCgroup(limitCgroup).containerId ? "container" : "pod";
  return podsCgroupOf(victimCgroup ?? "") ? "node-cgroup" : "cgroup";
}
