// Answers "would `simulate` kill a process of this badness?" for every runaway and the shared burst at once, without
// looping over kills. A growing container's badness only rises. So a process dies if it still ranks first after all
// processes above it have died. Each oom_score_adj is taken as fixed. Only this folder uses this file, and a property
// test checks that it agrees with `simulate`.

import { GUARANTEED_ADJ } from "../kubernetes/oom-score-adj.ts";
import { groupBy } from "../util/group-by.ts";
import {
  type ContainerState,
  containerBadness,
  type Grower,
  growthOfEach,
  type NodeState,
  processGrowthOf,
  roomOf,
  type Scenario,
} from "./simulate.ts";

export interface OutlookContainer extends ContainerState {
  template: string;
  /** How the container grows in a shared burst, if it takes part. */
  burst: Grower | undefined;
}

/** The container that is being judged. It does not grow in the scenario. */
export interface Subject<Container> {
  container: Container;
  badness: number;
  /** How much more the subject uses than its state says. The node's free memory is lower by the same amount. */
  extraBytes: number;
}

/** A scenario in which the subject dies. */
export interface Threat<Container> {
  scenario: Scenario;
  /** The runaway's replicas. In a shared burst, the surviving grower that has the most room under its limit. */
  cause: readonly [Container, ...Container[]];
  /** The subject's badness minus that of the cause, at the moment when the subject is killed. */
  marginBytes: number;
  killsBefore: number;
}

interface Entry<Container> {
  container: Container;
  badness: number;
  /** The memory that this container's death frees for the growers. */
  freedBytes: number;
  burst: Grower | undefined;
  place: number;
}

interface Runaway<Container> {
  template: string;
  replicas: [Container, ...Container[]];
  roomBytes: number;
  /** The badness at the first kill. */
  badness: number;
}

/** Kubernetes means a container at -997 to outlive the others, so the deaths that it causes are no inversions. */
export function isExempt(replicas: readonly ContainerState[]): boolean {
  return replicas.every(
    ({ oomScoreAdj, ownAdj = oomScoreAdj }) => oomScoreAdj === GUARANTEED_ADJ && ownAdj <= GUARANTEED_ADJ,
  );
}

/** The badness of the replicas' highest process, once they have taken `takenBytes`. */
export function runawayBadness(replicas: readonly ContainerState[], takenBytes: number, totalBytes: number): number {
  const growthBytes = growthOfEach(replicas, Math.max(0, takenBytes));
  let most = -Infinity;
  for (const one of replicas)
    most = Math.max(most, containerBadness(one, totalBytes, processGrowthOf(one, growthBytes)));
  return most;
}

export class Outlook<Container extends OutlookContainer> {
  readonly node: NodeState<Container>;
  /** Processes outside pods. None of them grows. */
  readonly daemons: readonly ContainerState[];
  /** The replicas of each container that can fill the node, the exempt ones too. */
  readonly runaways: Container[][] = [];
  /** The highest badness first. */
  readonly #ranked: Entry<Container>[];
  readonly #entries = new Map<string, Entry<Container>>();
  /** Sums over the first N of `#ranked`. */
  readonly #freedBytes = [0];
  readonly #burstRoomBytes = [0];
  /** Runaways that add workers, and those that grow in one process. The lowest badness comes first. */
  readonly #steady: Runaway<Container>[] = [];
  readonly #growing: Runaway<Container>[] = [];
  /** The runaways that can fill the node only if the subject uses more. Those with the most room come first. */
  readonly #limited: Runaway<Container>[] = [];
  /** The growers of a shared burst, the most room first. */
  readonly #bursting: (Entry<Container> & { burst: Grower })[];

  /**
   * The outlook never relies on the death of a container that `mayBeSpared`, since a fix may spare it. `freeBytes` may
   * be negative.
   */
  constructor(
    node: NodeState<Container>,
    mayBeSpared: (container: Container) => boolean = () => false,
    daemons: readonly ContainerState[] = [],
  ) {
    const { containers, freeBytes, totalBytes } = node;
    this.node = node;
    this.daemons = daemons;
    const exemptRunaways = new Set<string>();
    for (const [template, replicas] of groupBy(containers, (one) => one.template)) {
      const roomBytes = roomOf(replicas);
      if (roomBytes > freeBytes) this.runaways.push(replicas);
      if (isExempt(replicas)) {
        if (roomBytes > freeBytes) exemptRunaways.add(template);
        continue;
      }
      const grows = replicas.some(({ growsInOneProcess }) => growsInOneProcess);
      const list = roomBytes <= freeBytes ? this.#limited : grows ? this.#growing : this.#steady;
      list.push({ template, replicas, roomBytes, badness: runawayBadness(replicas, freeBytes, totalBytes) });
    }
    for (const list of [this.#steady, this.#growing]) list.sort((a, b) => a.badness - b.badness);
    this.#limited.sort((a, b) => b.roomBytes - a.roomBytes);

    this.#ranked = containers
      .map((container) => ({
        container,
        badness: mayBeSpared(container) ? -Infinity : containerBadness(container, totalBytes),
        freedBytes: container.usageBytes,
        burst: exemptRunaways.has(container.template) ? undefined : container.burst,
        place: 0,
      }))
      .sort((a, b) => b.badness - a.badness || 0);
    for (const [place, entry] of this.#ranked.entries()) {
      entry.place = place;
      this.#entries.set(entry.container.id, entry);
      this.#freedBytes.push((this.#freedBytes[place] ?? 0) + entry.freedBytes);
      this.#burstRoomBytes.push((this.#burstRoomBytes[place] ?? 0) + (entry.burst?.roomBytes ?? 0));
    }
    this.#bursting = this.#ranked
      .filter((entry): entry is Entry<Container> & { burst: Grower } => entry.burst !== undefined)
      .sort((a, b) => b.burst.roomBytes - a.burst.roomBytes);
  }

  /** The growers of the shared burst in which this container is judged. */
  burstBeside({ id }: Container): Grower[] {
    return this.#bursting.flatMap(({ burst }) => (burst.id === id ? [] : burst));
  }

  /** The growers of a shared burst that have the most room. */
  listBursting(most: number): Container[] {
    return this.#bursting.slice(0, most).map(({ container }) => container);
  }

  findThreat(subject: Subject<Container>): Threat<Container> | undefined {
    return this.listRunaways(subject, 1)[0] ?? this.findBurst(subject);
  }

  /**
   * Up to `most` of the runaways before which the subject dies. The subject's own replicas do not count as a runaway.
   */
  listRunaways(subject: Subject<Container>, most: number): Threat<Container>[] {
    const { container, badness, extraBytes } = subject;
    const { killsBefore, takenBytes } = this.#afterHigherDeaths(subject);
    const threats: Threat<Container>[] = [];
    const search = (
      list: readonly Runaway<Container>[],
      isPastLast: (runaway: Runaway<Container>) => boolean,
    ): void => {
      for (const runaway of list) {
        if (threats.length >= most || isPastLast(runaway)) return;
        if (runaway.template === container.template) continue;
        const marginBytes = badness - runawayBadness(runaway.replicas, takenBytes, this.node.totalBytes);
        if (marginBytes > 0) threats.push({ scenario: "runaway", cause: runaway.replicas, marginBytes, killsBefore });
      }
    };
    search(this.#steady, (runaway) => runaway.badness >= badness);
    search(this.#growing, (runaway) => runaway.badness - extraBytes >= badness);
    search(this.#limited, ({ roomBytes }) => roomBytes <= this.node.freeBytes - extraBytes);
    return threats;
  }

  /**
   * Each death lets the other growers take more, which may lift more of them above the subject. This repeats until no
   * further grower passes the subject.
   */
  findBurst(subject: Subject<Container>): Threat<Container> | undefined {
    const { container, badness } = subject;
    const start = this.#afterHigherDeaths(subject);
    for (let state = start; state.takenBytes < state.roomBytes; ) {
      const share = Math.max(0, state.takenBytes) / (state.roomBytes || 1);
      const next = { ...start };
      let threat: Threat<Container> | undefined;
      for (const entry of this.#bursting) {
        if (entry.badness > badness || entry.container.id === container.id) continue;
        const { burst } = entry;
        const growthBytes = processGrowthOf(burst, Math.floor(share * burst.roomBytes));
        const hasOwnAdjs =
          entry.badness > -Infinity && (entry.container.others ?? entry.container.ownAdj) !== undefined;
        const marginBytes =
          badness -
          (hasOwnAdjs
            ? containerBadness(entry.container, this.node.totalBytes, growthBytes)
            : entry.badness + growthBytes);
        if (marginBytes > 0) {
          threat ??= {
            scenario: "shared-burst",
            cause: [entry.container],
            marginBytes,
            killsBefore: state.killsBefore,
          };
          continue;
        }
        next.killsBefore += 1;
        next.takenBytes += entry.freedBytes;
        next.roomBytes -= burst.roomBytes;
      }
      if (next.killsBefore <= state.killsBefore) return threat;
      state = next;
    }
    return undefined;
  }

  /**
   * The state after the deaths of all containers that outrank the subject before any growth. `roomBytes` is how much
   * the burst can still grow.
   */
  #afterHigherDeaths({
    container,
    badness,
    extraBytes,
  }: Subject<Container>): Record<"killsBefore" | "takenBytes" | "roomBytes", number> {
    let count = 0;
    for (let end = this.#ranked.length; count < end; ) {
      const middle = (count + end) >> 1;
      if ((this.#ranked[middle]?.badness ?? 0) > badness) count = middle + 1;
      else end = middle;
    }
    const own = this.#entries.get(container.id);
    const isCounted = own !== undefined && own.place < count;
    const ownRoomBytes = isCounted ? 0 : (own?.burst?.roomBytes ?? 0);
    let [killsBefore, freeBytes] = [count - Number(isCounted), this.node.freeBytes];
    for (const daemon of this.daemons) {
      if (containerBadness(daemon, this.node.totalBytes) <= badness) continue;
      killsBefore += 1;
      freeBytes += daemon.usageBytes;
    }
    return {
      killsBefore,
      takenBytes: freeBytes - extraBytes + (this.#freedBytes[count] ?? 0) - (isCounted ? own.freedBytes : 0),
      roomBytes: (this.#burstRoomBytes.at(-1) ?? 0) - (this.#burstRoomBytes[count] ?? 0) - ownRoomBytes,
    };
  }
}
