import { GUARANTEED_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { MOST_ASSUMED_PROCESSES } from "../../plan/prediction/assumed-values.ts";
import { type NodeContainer, runawayBadness } from "../../plan/runaway/full-node.ts";
import { canTake } from "../../plan/runaway/growth.ts";
import { groupBy } from "../../util/group-by.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import type { ScoredContainer } from "./scored-container.ts";

/**
 * Which end of its range each unknown figure takes. A protected container fares best when the others die before it
 * and the runaway is large: with one process each, and no more usage than was measured. It fares worst with many
 * small processes, and all the usage that limits allow.
 */
export type Case = "best" | "worst";

export type CaseContainer = NodeContainer & { scored: ScoredContainer };

export interface Runaway {
  key: string;
  ownerKey: string;
  /** NAMESPACE/OWNER/CONTAINER. */
  id: string;
  /** At -997, Kubernetes means it to outlive the others, so their deaths are no inversions. */
  isExempt: boolean;
  /** It has a single process, so its badness rises with each kill. */
  grows: boolean;
  replicas: CaseContainer[];
  /** At the first kill, for each total. */
  badnesses: number[];
}

export function toCase(scored: ScoredContainer, chosenCase: Case): CaseContainer {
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

/** Those that can take the free memory. */
export function findRunaways(
  containers: readonly CaseContainer[],
  freeBytes: number,
  totals: readonly number[],
): Runaway[] {
  return [...groupBy(containers, ({ scored }) => scored.facts.runawayKey)]
    .filter(([, replicas]) => canTake(replicas, freeBytes))
    .map(([key, replicas]) => ({
      key,
      ownerKey: replicas[0].scored.pod.owner.key,
      id: replicas[0].scored.facts.ownerContainer,
      isExempt: replicas.every(({ oomScoreAdj }) => oomScoreAdj === GUARANTEED_ADJ),
      grows: replicas.some(({ processes }) => processes === 1),
      replicas,
      badnesses: totals.map((totalBytes) => runawayBadness(replicas, freeBytes, totalBytes)),
    }));
}
