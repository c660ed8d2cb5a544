import { GUARANTEED_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { MOST_ASSUMED_PROCESSES } from "../../plan/prediction/assumed-values.ts";
import {
  COUNTING_ERROR_BYTES,
  type NodeContainer,
  type RankedNode,
  rankNode,
  runawayBadness,
} from "../../plan/runaway/full-node.ts";
import { canTake } from "../../plan/runaway/growth.ts";
import { freeBytesOf } from "../../plan/runaway/workload-node.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import type { Workload } from "../../workload/workload.ts";
import type { ScoredContainer } from "./scored-container.ts";

/**
 * Which end of its range each unknown figure takes. A protected container fares best when the others die before it
 * and the runaway is large: with one process each, and no more usage than was measured. It fares worst with many
 * small processes, and all the usage that limits allow.
 */
export type Case = "best" | "worst";

export interface Runaway {
  key: string;
  /** NAMESPACE/OWNER/CONTAINER. */
  id: string;
  /** At -997, Kubernetes means it to outlive the others, so their deaths are no inversions. */
  isExempt: boolean;
  replicas: CaseContainer[];
}

export interface Lead {
  runaway: Runaway;
  /** The protected container's badness less the runaway's, when its turn has come. */
  marginBytes: number;
  /** What was free, and what the kills before it have freed. */
  takenBytes: number;
}

type CaseContainer = NodeContainer & { scored: ScoredContainer };

/** One node in one case, at one of the totals that its kernel may weigh by. */
export class Scenario {
  /** Those that can fill the node. */
  readonly runaways: Runaway[];
  readonly totalBytes: number;
  readonly #case: Case;
  readonly #ranked: RankedNode<CaseContainer>["ranked"];
  /** What a runaway has taken after each number of kills. Below zero, containers of unknown size could hold more than is free. */
  readonly #takenBytes: number[];
  readonly #places = new Map<string, number>();

  /** The memory of those that `mayBeSpared` is not counted on. */
  constructor(
    containers: readonly ScoredContainer[],
    workload: Workload,
    totalBytes: number,
    chosenCase: Case,
    mayBeSpared?: (container: ScoredContainer) => boolean,
  ) {
    const knownFreeBytes = freeBytesOf(workload, sum(containers.map(({ usageBytes }) => usageBytes)));
    const unknownBytesOf = ({ facts, mostRoomBytes }: ScoredContainer): number =>
      chosenCase === "worst" && facts.usageBytes === undefined ? Math.min(mostRoomBytes, knownFreeBytes) : 0;
    const freeBytes = knownFreeBytes - sum(containers.map(unknownBytesOf));
    const inCase = containers.map((one) => toCase(one, chosenCase));
    this.totalBytes = totalBytes;
    this.#case = chosenCase;
    this.#ranked = rankNode(inCase, { totalBytes, freeBytes }).ranked;
    this.#takenBytes = [freeBytes];
    let takenBytes = freeBytes;
    for (const [place, { item }] of this.#ranked.entries()) {
      takenBytes += unknownBytesOf(item.scored) + (mayBeSpared?.(item.scored) ? 0 : item.usageBytes);
      this.#takenBytes.push(takenBytes);
      this.#places.set(item.id, place);
    }
    this.runaways = [...groupBy(inCase, ({ scored }) => scored.runawayKey)]
      .filter(([, replicas]) => canTake(replicas, this.freeBytes))
      .map(([key, replicas]) => ({
        key,
        id: replicas[0].scored.facts.ownerContainer,
        isExempt: replicas.every(({ oomScoreAdj }) => oomScoreAdj === GUARANTEED_ADJ),
        replicas,
      }));
  }

  get freeBytes(): number {
    return Math.max(0, this.#takenBytes[0] ?? 0);
  }

  /** How many rank above this badness. */
  countAbove(badness: number): number {
    let [low, high] = [0, this.#ranked.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#ranked[middle]?.badness ?? 0) > badness) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The runaways that a container of this badness dies before: surely in the best case, and possibly in the worst.
   * A runaway only gains badness, so one that is behind at the container's turn was so at each earlier kill.
   */
  leadsOf({ id, runawayKey, usageBytes }: ScoredContainer, badness: number): Lead[] {
    const leastMargin = this.#case === "best" ? COUNTING_ERROR_BYTES : -COUNTING_ERROR_BYTES;
    const count = this.countAbove(badness - leastMargin);
    const isCounted = this.#case === "best" && (this.#places.get(id) ?? count) < count;
    const takenBytes = Math.max(0, (this.#takenBytes[count] ?? 0) - (isCounted ? usageBytes : 0));
    const leads: Lead[] = [];
    for (const runaway of this.runaways) {
      if (runaway.isExempt || runaway.key === runawayKey) continue;
      const marginBytes = badness - runawayBadness(runaway.replicas, takenBytes, this.totalBytes);
      if (marginBytes > leastMargin) leads.push({ runaway, marginBytes, takenBytes });
    }
    return leads;
  }
}

function toCase(scored: ScoredContainer, chosenCase: Case): CaseContainer {
  const { id, oomScoreAdj, usageBytes, facts } = scored;
  const mostProcesses = Math.max(2, Math.min(MOST_ASSUMED_PROCESSES, usageBytes / SMALLEST_PROCESS_BYTES));
  return {
    id,
    oomScoreAdj,
    usageBytes,
    processes: facts.processes ?? (chosenCase === "best" ? 1 : mostProcesses),
    roomBytes: chosenCase === "best" ? scored.roomBytes : scored.mostRoomBytes,
    scored,
  };
}
