// Fills a node whose values are all known, and lists the kills. A kill here takes a whole container. The result is the
// same with no group kill. A container's equal processes have the same badness, so they die one after another until
// process 1 dies, and wrappers end with their main process.

import { UNKILLABLE_ADJ } from "../kernel/ranking.ts";
import { badnessOf } from "./kill.ts";
import type { RankedProcess } from "./node.ts";

export interface Grower {
  id: string;
  /** If this is false, the container adds workers of their present size, so its badness stays the same. */
  growsInOneProcess: boolean;
  /** How much the container's limits let it grow. */
  roomBytes: number;
  /** The first part of its growth goes to a memory-backed volume, which no process is charged for. */
  volumeBytes?: number;
}

/** A container before the node fills. */
export interface ContainerState extends Grower {
  oomScoreAdj: number;
  /** Under a formula that follows usage: the value that is applied before each kill. */
  adjAt?: (usageBytes: number) => number;
  /** The memory that the container's death frees. */
  usageBytes: number;
  /** The size of the container's largest process. */
  processBytes: number;
  /** The `oom_score_adj` that the largest process set itself, and the container's processes that have another value. */
  ownAdj?: number;
  others?: readonly RankedProcess[];
}

export type Ranking = Pick<ContainerState, "processBytes" | "oomScoreAdj" | "ownAdj" | "others">;

/** Below the badness of every process that the kernel may kill. */
export const UNKILLABLE_BADNESS = -(2 ** 52);

/** The badness of the container's highest process, once its largest process has grown by `growthBytes`. */
export function containerBadness(container: Ranking, totalBytes: number, growthBytes = 0): number {
  const { processBytes, oomScoreAdj, ownAdj = oomScoreAdj, others } = container;
  const most =
    ownAdj === UNKILLABLE_ADJ ? UNKILLABLE_BADNESS : badnessOf(processBytes, ownAdj, totalBytes) + growthBytes;
  if (!others) return most;
  return Math.max(
    most,
    ...others.map(({ bytes, ownAdj }) => containerBadness({ processBytes: bytes, oomScoreAdj, ownAdj }, totalBytes)),
  );
}

export interface NodeState<Container extends ContainerState = ContainerState> {
  /** The total by which the kernel multiplies `oom_score_adj`. */
  totalBytes: number;
  /** What the growers take before the first kill. */
  freeBytes: number;
  containers: readonly Container[];
}

/**
 * In a runaway, replicas grow by equal amounts until one of them is the victim. They take what each kill frees even
 * beyond their limits, as happens when the victims restart. In a shared burst, each container grows by the same share
 * of its room, until those that are left can no longer fill the node.
 */
export type Scenario = "runaway" | "shared-burst";

export interface Pressure {
  scenario: Scenario;
  growers: readonly Grower[];
}

export function canTake(growers: readonly Grower[], bytes: number): boolean {
  return growers.length > 0 && roomOf(growers) > bytes;
}

export function roomOf(growers: readonly Grower[]): number {
  return growers.reduce((total, { roomBytes }) => total + roomBytes, 0);
}

/** What each replica that is below its limit has added, once all replicas together have taken `takenBytes`. */
export function growthOfEach(replicas: readonly Grower[], takenBytes: number): number {
  let growthBytes = takenBytes / replicas.length;
  for (let lastCount = replicas.length; ; ) {
    let growingCount = 0;
    let leftBytes = takenBytes;
    for (const { roomBytes } of replicas) {
      if (roomBytes > growthBytes) growingCount += 1;
      else leftBytes -= roomBytes;
    }
    if (growingCount === 0) return Infinity;
    if (growingCount >= lastCount) return Math.floor(growthBytes);
    growthBytes = leftBytes / growingCount;
    lastCount = growingCount;
  }
}

/** What a container's growth adds to its largest process. The growth includes page tables, which take from the same memory. */
export function processGrowthOf(
  { growsInOneProcess, roomBytes, volumeBytes = 0 }: Grower,
  growthBytes: number,
): number {
  return growsInOneProcess ? Math.max(0, Math.min(roomBytes, growthBytes) - volumeBytes) : 0;
}

/**
 * What each grower has added at the next kill, or undefined if there is no further kill.
 * `takenBytes` is the free memory plus what the dead containers used before the node filled.
 */
export function growthAtNextKill(
  { scenario, growers }: Pressure,
  isDead: (id: string) => boolean,
  takenBytes: number,
): ((grower: Grower) => number) | undefined {
  const alive = growers.filter(({ id }) => !isDead(id));
  if (scenario === "runaway") {
    const growthBytes = growthOfEach(growers, takenBytes);
    return alive.length < growers.length ? undefined : ({ roomBytes }) => Math.min(roomBytes, growthBytes);
  }
  const share = takenBytes / roomOf(alive);
  return share < 1 ? ({ roomBytes }) => Math.floor(share * roomBytes) : undefined;
}

/**
 * The victims in the order of their deaths. There are none if the growers cannot fill the node. In a tie, the grower
 * dies.
 */
export function simulate<Container extends ContainerState>(
  node: NodeState<Container>,
  pressure: Pressure,
): Container[] {
  if (!canTake(pressure.growers, node.freeBytes)) return [];
  const growers = new Map(pressure.growers.map((grower) => [grower.id, grower]));
  const ranked = node.containers
    .map((item) => ({ item, badness: containerBadness(item, node.totalBytes) }))
    .sort((a, b) => b.badness - a.badness);
  const growing = ranked.filter(({ item }) => growers.has(item.id));
  const deadGrowers = new Set<string>();
  const isDead = (id: string): boolean => deadGrowers.has(id);
  const victims: Container[] = [];
  for (let next = 0, takenBytes = node.freeBytes; ; ) {
    const growthOf = growthAtNextKill(pressure, isDead, takenBytes);
    if (!growthOf) return victims;
    while (growers.has(ranked[next]?.item.id ?? "")) next += 1;
    let victim = ranked[next];
    for (const { item } of growing) {
      if (isDead(item.id)) continue;
      const grower = growers.get(item.id) ?? item;
      const growthBytes = growthOf(grower);
      const adj = item.adjAt?.(item.usageBytes + growthBytes) ?? item.oomScoreAdj;
      const rescored = adj === item.oomScoreAdj ? item : { ...item, oomScoreAdj: adj };
      const badness = containerBadness(rescored, node.totalBytes, processGrowthOf(grower, growthBytes));
      if (!victim || badness >= victim.badness) victim = { item, badness };
    }
    if (!victim || victim.badness === UNKILLABLE_BADNESS) return victims;
    victims.push(victim.item);
    takenBytes += victim.item.usageBytes;
    if (growers.has(victim.item.id)) deadGrowers.add(victim.item.id);
    else next += 1;
  }
}
