import { REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { marginOf, type Ranked } from "../../kernel/ranking.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { findInvertedVictims, requestSideOf } from "../../kubernetes/inversion.ts";
import { oomScoreAdjOf } from "../../kubernetes/oom-score-adj.ts";
import { COUNTING_ERROR_BYTES, type ProcessGroup, rankGroups } from "../../model/kill.ts";
import { highest, lowest } from "../../util/numbers.ts";
import { holdUnderLimit } from "../../workload/candidates.ts";
import type { Sample, SampleContainer } from "./sample.ts";

/**
 * `impossible` if the workload lacks one of the two kinds of container that are compared. No formula can change that.
 */
export type InversionResult = "inverted" | "not-inverted" | "too-close" | "impossible";

export interface Comparison {
  outcome: InversionResult;
  /** The smallest lead in badness of the containers that should survive over the containers that should die. */
  marginBytes: number;
}

export interface SampleJudgement {
  /** Containers within their requests against those above. */
  request: Comparison;
  /** Burstable containers against BestEffort ones. */
  class: Comparison;
}

type SampleGroup = ProcessGroup & { source: SampleContainer };

/** What `predict` would say of the first kill, without the cost of a whole workload. */
export function judgeSample({ nodeMemoryBytes, containers }: Sample, formula: Formula): SampleJudgement {
  const stated = containers.map((container) => groupOf(container, formula, nodeMemoryBytes));
  const held = stated.map((group) => holdUnderLimit([group], group.source.limitBytes)[0] ?? group);
  // As in `predict`, the result must not depend on the memory that is kept free under a limit.
  const rankings = [stated, held].map((groups) => rankGroups(groups, nodeMemoryBytes, REFERENCE_KERNEL));
  const hasBestEffort = containers.some(({ qos }) => qos === "BestEffort");
  return {
    request: compare(rankings, findInvertedVictims(containers, requestSideOf)),
    class: compare(rankings, hasBestEffort ? containers.filter(({ qos }) => qos === "Burstable") : []),
  };
}

function groupOf(source: SampleContainer, formula: Formula, capacity: number): SampleGroup {
  const { qos, requestBytes, limitBytes, usageBytes, processes: count } = source;
  const bytes = Math.floor(usageBytes / count);
  const oomScoreAdj = oomScoreAdjOf(formula, qos, {
    request: requestBytes,
    limit: limitBytes ?? undefined,
    capacity,
    usage: usageBytes,
    priority: 0,
  });
  return { id: "", container: "", count, steadyBytes: bytes, bytes, oomScoreAdj, source };
}

function compare(rankings: readonly Ranked<SampleGroup>[][], shouldLive: readonly SampleContainer[]): Comparison {
  if (shouldLive.length === 0) return { outcome: "impossible", marginBytes: 0 };
  const margins = rankings.map((ranked) => marginOf(ranked, ({ source }) => shouldLive.includes(source)) ?? 0);
  const marginBytes = lowest(margins);
  if (marginBytes > COUNTING_ERROR_BYTES) return { outcome: "inverted", marginBytes };
  return { outcome: highest(margins) < -COUNTING_ERROR_BYTES ? "not-inverted" : "too-close", marginBytes };
}
