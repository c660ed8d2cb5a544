// Live pressure: containers grow at a rate, and the kubelet's eviction races the kernel's OOM killer.

import { z } from "zod";
import { REFERENCE_KERNEL } from "../kernel/badness.ts";
import { rankByBadness } from "../kernel/ranking.ts";
import { evictionOrder, listEvictablePods, type MemoryThresholds, measuredAt } from "../kubernetes/eviction.ts";
import { type Pod, podNameOf } from "../kubernetes/pod.ts";
import { lowest, sum } from "../util/numbers.ts";
import { aliveAfterKill, expectedBadnessBytes, idOf, type ProcessGroup } from "./kill.ts";

/** The kubelet sleeps this long between two passes of its eviction manager. */
export const KUBELET_PERIOD_SECONDS = 10;
/** The period with the longest pass that the model allows for. */
const SLOW_PERIOD_SECONDS = KUBELET_PERIOD_SECONDS + 1;
/** From the kubelet's decision until the pod has stopped growing. A container that ignores SIGTERM gets 2 s. */
const STOP_SECONDS = { least: 0, estimate: 0.5, most: 2 };
/** The kubelet waits for one pod to be cleaned up before it evicts the next. */
const CLEANUP_SECONDS = 5;
/** The kubelet ranks pods by measurements that are up to this old. */
export const RANKING_AGE_SECONDS = 20;

export const KILLERS = ["kernel", "kubelet"] as const;
export type Killer = (typeof KILLERS)[number];

/** The growth of one group of processes, all of them together. */
export const growthSchema = z.object({
  group: z.string(),
  bytesPerSecond: z.number(),
  /** Where a burst stops. A leak has null. */
  mostBytes: z.number().nullable(),
  /** The group adds processes of their present size. Otherwise each process gets larger. */
  addsWorkers: z.boolean(),
});
export type Growth = z.infer<typeof growthSchema>;

export interface RacingNode {
  pods: readonly Pod[];
  /** Before they grow. */
  groups: readonly ProcessGroup[];
  growths: readonly Growth[];
  /** The memory limits of containers and of pods, each with the ids of its containers. */
  limits: readonly { containers: readonly string[]; bytes: number }[];
  podsLimitBytes: number;
  thresholds: MemoryThresholds;
  groupKill: boolean;
  /** Under a formula that follows usage. */
  adjAt?: (container: string, usageBytes: number) => number | undefined;
}

export interface Death {
  killer: Killer;
  /** The id of the group that the kernel chose, or the name of the evicted pod. */
  victim: string;
  /** The ids of all groups that lost a process. */
  dead: string[];
  /** The kernel killed at a container's or a pod's own limit. The kubelet does not evict for such a limit. */
  isAtOwnLimit?: boolean;
}

/** The chance that the kubelet stops a pod before the kernel kills, from the slowest kubelet to the fastest. */
export const chanceSchema = z.object({ least: z.number(), estimate: z.number(), most: z.number() });

export const raceSchema = z.object({
  kubeletFirst: chanceSchema,
  /** The growth rate of all containers together, as they cross the first threshold. */
  bytesPerSecond: z.number(),
  /** The fastest leak that the kubelet always stops before the kernel kills. */
  fastestCaughtBytesPerSecond: z.number(),
});
export type Race = z.infer<typeof raceSchema>;

export interface Rate {
  bytesPerSecond: number;
  /** Infinity for a leak. */
  leftBytes: number;
}

/** How long the growers take to add `bytes` together. Infinity if they stop before that. */
export function secondsToGrow(rates: readonly Rate[], bytes: number): number {
  const secondsLeft = ({ leftBytes, bytesPerSecond }: Rate): number => leftBytes / bytesPerSecond;
  let [rate, neededBytes] = [sum(rates.map(({ bytesPerSecond }) => bytesPerSecond)), bytes];
  if (bytes <= 0) return 0;
  for (const one of rates.toSorted((a, b) => secondsLeft(a) - secondsLeft(b) || 0)) {
    if (neededBytes / rate <= secondsLeft(one)) return neededBytes / rate;
    rate -= one.bytesPerSecond;
    neededBytes -= one.leftBytes;
  }
  return Infinity;
}

/** The kubelet acts on a soft threshold in its first pass after the grace period. */
export function softWaitSeconds({ softGraceSeconds }: MemoryThresholds): number {
  return Math.ceil(softGraceSeconds / KUBELET_PERIOD_SECONDS) * KUBELET_PERIOD_SECONDS;
}

/**
 * The thresholds as room under the pods' limit. The kubelet applies a hard threshold to the pods' cgroup too, but a soft
 * threshold only to the whole node. There, the part of the reservation that the system does not use is still available.
 */
export function underPodsLimit(thresholds: MemoryThresholds, reservedBytes: number, systemBytes = 0): MemoryThresholds {
  return { ...thresholds, softBytes: Math.max(0, thresholds.softBytes - Math.max(0, reservedBytes - systemBytes)) };
}

export function firstThresholdBytes({ hardBytes, softBytes }: MemoryThresholds): number {
  return Math.max(hardBytes, softBytes);
}

/** The direction of the measuring errors. With `sign` 1, the groups that `isCause` selects die as early as they can. */
export interface Bias {
  sign: 1 | -1;
  errorBytes: number;
  isCause(group: ProcessGroup): boolean;
}

/** A node as its containers grow and die. A killed container stays dead, since after a restart it would only die first again. */
class GrowingNode {
  readonly #node: RacingNode;
  #alive: ProcessGroup[];
  /** By group id, for the groups that still grow or that have stopped by themselves. */
  readonly #growths: Map<string, Growth & { grownBytes: number }>;

  constructor(node: RacingNode) {
    this.#node = node;
    this.#alive = [...node.groups];
    this.#growths = new Map(node.growths.map((growth) => [growth.group, { ...growth, grownBytes: 0 }]));
  }

  get hasGrowers(): boolean {
    return this.#growths.size > 0;
  }

  get hasEvictablePods(): boolean {
    return listEvictablePods(this.#alivePods(), []).length > 0;
  }

  ratesOf(groups: readonly ProcessGroup[] = this.#alive): Rate[] {
    return groups.flatMap(({ id }) => {
      const { bytesPerSecond = 0, mostBytes, grownBytes = 0 } = this.#growths.get(id) ?? {};
      const leftBytes = (mostBytes ?? Infinity) - grownBytes;
      return bytesPerSecond > 0 && leftBytes > 0 ? { bytesPerSecond, leftBytes } : [];
    });
  }

  usageOf(groups: readonly ProcessGroup[]): number {
    return sum(
      groups.map(
        ({ id, count, bytes, unchargedBytes = 0 }) =>
          count * (bytes - unchargedBytes) + (this.#growths.get(id)?.grownBytes ?? 0),
      ),
    );
  }

  /** Until the pods have `roomBytes` left under their limit. */
  secondsUntil(roomBytes: number): number {
    return secondsToGrow(this.ratesOf(), this.#node.podsLimitBytes - roomBytes - this.usageOf(this.#alive));
  }

  nextOwnLimit(): { seconds: number; bytes: number; groups: ProcessGroup[] } | undefined {
    const growing = new Set(this.#alive.flatMap(({ id, container }) => (this.#growths.has(id) ? container : [])));
    return this.#node.limits
      .filter(({ containers }) => containers.some((id) => growing.has(id)))
      .map(({ containers, bytes }) => {
        const groups = this.#alive.filter(({ container }) => containers.includes(container));
        return { bytes, groups, seconds: secondsToGrow(this.ratesOf(groups), bytes - this.usageOf(groups)) };
      })
      .filter(({ seconds }) => seconds < Infinity)
      .sort((a, b) => a.seconds - b.seconds)[0];
  }

  advance(seconds: number): void {
    for (const growth of this.#growths.values())
      growth.grownBytes = Math.min(growth.mostBytes ?? Infinity, growth.grownBytes + growth.bytesPerSecond * seconds);
  }

  kill(bias: Bias, groups = this.#alive, totalBytes = this.#node.podsLimitBytes): Death | undefined {
    const atKill = groups.map((group) => {
      const growth = this.#growths.get(group.id);
      if (!growth) return group;
      const usageBytes = this.usageOf(groups.filter(({ container }) => container === group.container));
      const adj = group.hasFixedAdj ? undefined : this.#node.adjAt?.(group.container, usageBytes);
      const addedBytes = growth.addsWorkers ? 0 : growth.grownBytes / group.count;
      return { ...group, bytes: group.bytes + addedBytes, oomScoreAdj: adj ?? group.oomScoreAdj };
    });
    const victim = rankByBadness(
      atKill.toReversed(),
      (group) =>
        expectedBadnessBytes(group, totalBytes, REFERENCE_KERNEL.pageBytes) +
        (bias.isCause(group) ? bias.sign * bias.errorBytes : 0),
    )[0]?.item.id;
    if (victim === undefined) return undefined;
    const left = aliveAfterKill(victim, this.#alive, this.#node.groupKill);
    return { killer: "kernel", victim, dead: this.#keepOnly(left, victim) };
  }

  evict({ sign, isCause }: Bias): Death | undefined {
    const seen = this.#alive.map((group) => {
      const { bytesPerSecond = 0, grownBytes = 0 } = this.#growths.get(group.id) ?? {};
      const unseenBytes = sign < 0 ? Math.min(grownBytes, bytesPerSecond * RANKING_AGE_SECONDS) : 0;
      return { id: group.container, usageBytes: this.usageOf([group]) - unseenBytes };
    });
    const usage = new Map<string, number>();
    for (const { id, usageBytes } of seen) usage.set(id, (usage.get(id) ?? 0) + usageBytes);
    const causes = new Set(this.#alive.filter(isCause).map(({ id }) => podNameOf(id)));
    const pods = listEvictablePods(
      this.#alivePods(),
      Array.from(usage, ([id, usageBytes]) => ({ id, usageBytes })),
    );
    const [victim] = evictionOrder(pods.map((one) => (causes.has(one.pod) ? measuredAt(sign, one) : one)));
    if (victim === undefined) return undefined;
    return {
      killer: "kubelet",
      victim,
      dead: this.#keepOnly(this.#alive.filter(({ id }) => podNameOf(id) !== victim)),
    };
  }

  #alivePods(): Pod[] {
    const names = new Set(this.#alive.map(({ id }) => podNameOf(id)));
    return this.#node.pods.filter(({ name }) => names.has(name));
  }

  /** A group stops growing when it first loses a process. */
  #keepOnly(left: ProcessGroup[], victim?: string): string[] {
    const ids = new Set(left.map(idOf));
    const dead = this.#alive.map(idOf).filter((id) => id === victim || !ids.has(id));
    for (const id of dead) this.#growths.delete(id);
    this.#alive = left;
    return dead;
  }
}

/**
 * The deaths if `winner` wins every race that it can win, until every grower is dead or has stopped. The returned race
 * is the first one at the pods' limit. There is no race if every grower stops or dies before a threshold.
 */
export function playRace(node: RacingNode, winner: Killer, bias: Bias): { deaths: Death[]; race: Race | undefined } {
  const state = new GrowingNode(node);
  const deaths: Death[] = [];
  let race: Race | undefined;
  for (;;) {
    const thresholdBytes = state.hasEvictablePods ? firstThresholdBytes(node.thresholds) : 0;
    const toThreshold = thresholdBytes > 0 ? state.secondsUntil(thresholdBytes) : Infinity;
    const [toLimit, own] = [state.secondsUntil(0), state.nextOwnLimit()];
    const toKill = Math.min(toLimit, own?.seconds ?? Infinity);
    if (!state.hasGrowers || Math.min(toThreshold, toKill) === Infinity) return { deaths, race };
    if (Math.min(toThreshold, toLimit) <= toKill) race ??= describeRace(node, state, toThreshold, toKill);

    const isEviction = toThreshold <= toKill && (winner === "kubelet" || toKill === Infinity);
    const ownLimit = !isEviction && own && own.seconds < toLimit ? own : undefined;
    state.advance(isEviction ? toThreshold : toKill);
    const death = isEviction ? state.evict(bias) : state.kill(bias, ownLimit?.groups, ownLimit?.bytes);
    if (!death) return { deaths, race };
    deaths.push({ ...death, ...(ownLimit && { isAtOwnLimit: true }) });
  }
}

/** A threshold, and how long the kubelet waits after it is crossed. */
interface Window {
  bytes: number;
  waitSeconds: number;
}

function windowsOf(thresholds: MemoryThresholds): Window[] {
  return [
    { bytes: thresholds.hardBytes, waitSeconds: 0 },
    { bytes: thresholds.softBytes, waitSeconds: softWaitSeconds(thresholds) },
  ];
}

function fastestRateIn(windows: readonly Window[]): number {
  const rateOf = ({ bytes, waitSeconds }: Window): number =>
    bytes / (SLOW_PERIOD_SECONDS * (1 + waitSeconds / KUBELET_PERIOD_SECONDS) + STOP_SECONDS.most);
  return Math.floor(Math.max(0, ...windows.map(rateOf)));
}

/** The fastest leak, in bytes a second, that the kubelet always stops before the pods' limit. */
export function fastestCaughtRate(thresholds: MemoryThresholds): number {
  return fastestRateIn(windowsOf(thresholds));
}

export function hardThresholdToCatch(bytesPerSecond: number): number {
  return bytesPerSecond * (SLOW_PERIOD_SECONDS + STOP_SECONDS.most);
}

/**
 * The kubelet's check is equally likely at any moment of its period. So its chance is the time that the leak leaves it,
 * divided by the period.
 */
function describeRace({ thresholds }: RacingNode, state: GrowingNode, toThreshold: number, toKill: number): Race {
  const windows = windowsOf(thresholds).filter(
    ({ bytes }) => bytes > 0 && toThreshold < Infinity && state.secondsUntil(bytes) < Infinity,
  );
  const chanceAt = (stopSeconds: number, periodSeconds: number): number => {
    const stretch = periodSeconds / KUBELET_PERIOD_SECONDS;
    const shares = windows.map(
      ({ bytes, waitSeconds }) =>
        (toKill - state.secondsUntil(bytes) - stretch * waitSeconds - stopSeconds) / periodSeconds,
    );
    return Math.min(1, Math.max(0, ...shares));
  };
  const stillGrowing = state
    .ratesOf()
    .filter((one) => one.leftBytes / one.bytesPerSecond >= Math.min(toThreshold, toKill));
  return {
    kubeletFirst: {
      least: chanceAt(STOP_SECONDS.most, SLOW_PERIOD_SECONDS),
      estimate: chanceAt(STOP_SECONDS.estimate, KUBELET_PERIOD_SECONDS),
      most: chanceAt(STOP_SECONDS.least, KUBELET_PERIOD_SECONDS),
    },
    bytesPerSecond: sum(stillGrowing.map(({ bytesPerSecond }) => bytesPerSecond)),
    fastestCaughtBytesPerSecond: fastestRateIn(windows),
  };
}

/** Below this chance, the kubelet counts as unable to come first. */
const NEGLIGIBLE_CHANCE = 0.025;

/**
 * The killers that can act at the pods' limit. `evictions` are the deaths if the kubelet wins. The kubelet may fall
 * behind the leak while it evicts small pods.
 */
export function listPossibleKillers(node: RacingNode, race: Race | undefined, evictions: readonly Death[]): Killer[] {
  if (!race) return ["kernel"];
  const { kubeletFirst, bytesPerSecond, fastestCaughtBytesPerSecond } = race;
  const sizes = new Map(node.groups.map(({ id, count, bytes }) => [id, count * bytes]));
  const spareSeconds =
    node.thresholds.hardBytes / bytesPerSecond - node.thresholds.hardBytes / fastestCaughtBytesPerSecond;
  let gainedSeconds = 0;
  const gains = evictions.slice(0, -1).map(({ dead }) => {
    gainedSeconds += sum(dead.map((id) => sizes.get(id) ?? 0)) / bytesPerSecond - CLEANUP_SECONDS;
    return gainedSeconds;
  });
  const fallsBehind =
    node.growths.some(({ mostBytes }) => mostBytes === null) && Math.max(0, spareSeconds) + lowest([0, ...gains]) < 0;
  return KILLERS.filter((killer) =>
    killer === "kernel" ? kubeletFirst.least < 1 || fallsBehind : kubeletFirst.most > NEGLIGIBLE_CHANCE,
  );
}

const ids = z.array(z.string());

/** What a rule asks of a sequence of kills and evictions. */
export const liveRuleSchema = z.object({
  /** The groups that no kill may take, and the pods that the kubelet may not evict. */
  survivingGroups: ids,
  survivingPods: ids,
  /** For each of the first deaths, the groups of which it must take one. */
  order: z.array(ids),
  firstIsOneOf: ids.optional(),
  /** For each of the first deaths, the pods of which the kubelet must evict one. */
  evicted: z.array(ids),
});
export type LiveRule = z.infer<typeof liveRuleSchema>;

/** The first death that breaks the rule, or null if the rule names more deaths than there were. Predicted and observed deaths are judged alike. */
export function findBreach(rule: LiveRule, deaths: readonly Death[]): Death | null | undefined {
  const { survivingGroups, survivingPods, order, firstIsOneOf, evicted } = rule;
  const breach = deaths.find(({ killer, victim, dead }, position) => {
    const takesOneOf = (groups: readonly string[] | undefined): boolean =>
      !groups || (killer === "kernel" ? [victim] : dead).some((id) => groups.includes(id));
    const takesSurvivor =
      killer === "kernel" ? dead.some((id) => survivingGroups.includes(id)) : survivingPods.includes(victim);
    const isWrongEviction = evicted[position] && !(killer === "kubelet" && evicted[position].includes(victim));
    return (
      takesSurvivor || isWrongEviction || !takesOneOf(order[position]) || (position === 0 && !takesOneOf(firstIsOneOf))
    );
  });
  return breach ?? (deaths.length < Math.max(order.length, evicted.length) ? null : undefined);
}
