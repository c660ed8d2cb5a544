import { countingErrorBytes, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { type Ranked, rankByBadness } from "../../kernel/ranking.ts";
import { expectedBadnessBytes } from "../rank-groups.ts";
import { canTake, growthOfEach, processGrowthOf, type Replica } from "./growth.ts";

export const COUNTING_ERROR_BYTES = countingErrorBytes(REFERENCE_KERNEL);

/** A container before any has run away. Its processes are equal. */
export interface NodeContainer extends Replica {
  oomScoreAdj: number;
  usageBytes: number;
}

export interface NodeMemory {
  /** What the kernel weighs `oom_score_adj` by. */
  totalBytes: number;
  /** What a runaway takes before the first kill. */
  freeBytes: number;
}

export interface RankedNode<Container extends NodeContainer = NodeContainer> extends NodeMemory {
  /** In bytes. */
  ranked: Ranked<Container>[];
}

export interface RunawayOutcome<Container> {
  /** Those that die before it, in their order. */
  bystanders: Container[];
}

/** Of a process of this size. */
export function badnessOf(bytes: number, oomScoreAdj: number, totalBytes: number): number {
  return expectedBadnessBytes({ bytes, oomScoreAdj }, totalBytes, REFERENCE_KERNEL.pageBytes);
}

function presentBadnessOf({ usageBytes, processes, oomScoreAdj }: NodeContainer, totalBytes: number): number {
  return badnessOf(usageBytes / processes, oomScoreAdj, totalBytes);
}

export function rankNode<Container extends NodeContainer>(
  containers: readonly Container[],
  { totalBytes, freeBytes }: NodeMemory,
): RankedNode<Container> {
  const ranked = rankByBadness(containers.toReversed(), (container) => presentBadnessOf(container, totalBytes));
  return { totalBytes, freeBytes, ranked };
}

/** Of its highest process, once it has taken `takenBytes`. */
export function runawayBadness(replicas: readonly NodeContainer[], takenBytes: number, totalBytes: number): number {
  const growthBytes = growthOfEach(replicas, takenBytes);
  let most = Number.NEGATIVE_INFINITY;
  // The growth includes its page tables, since they take from the same memory.
  for (const one of replicas)
    most = Math.max(most, presentBadnessOf(one, totalBytes) + processGrowthOf(one, growthBytes));
  return most;
}

/** Who dies while the replicas take the free memory, and then what each kill frees. Undefined if they cannot fill the node. */
export function predictRunaway<Container extends NodeContainer>(
  { ranked, freeBytes, totalBytes }: RankedNode<Container>,
  replicas: readonly Container[],
): RunawayOutcome<Container> | undefined {
  if (!canTake(replicas, freeBytes)) return undefined;
  const bystanders: Container[] = [];
  let takenBytes = freeBytes;
  for (const { item, badness } of ranked) {
    // This is so at its own first replica, at the latest.
    if (runawayBadness(replicas, takenBytes, totalBytes) >= badness) break;
    bystanders.push(item);
    takenBytes += item.usageBytes;
  }
  return { bystanders };
}
