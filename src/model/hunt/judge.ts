import { countingErrorBytes, expectedPointsBytes, REFERENCE_KERNEL } from "../badness.ts";
import { holdUnderLimit, type ProcessGroup } from "../contenders.ts";
import type { Formula } from "../formulas/formula.ts";
import { BEST_EFFORT_SCORE, clampBurstable, GUARANTEED_SCORE } from "../score.ts";
import { isWithinRequest, type Sketch, type SketchedContainer } from "./sketch.ts";

export const COUNTING_ERROR_BYTES = countingErrorBytes(REFERENCE_KERNEL);

/** `impossible` where the workload lacks one of the two sides, which no formula can change. */
export type Outcome = "inverted" | "upright" | "too-close" | "impossible";

export interface Contest {
  outcome: Outcome;
  /** How far the side that should live outranks the side that should die, at the least. */
  marginBytes: number;
}

export interface SketchJudgement {
  /** Containers within their requests against those above. */
  request: Contest;
  /** Burstable containers against BestEffort ones. */
  class: Contest;
}

/** The points of one process. As in `predict`, the room kept under a limit must not be what decides. */
interface Standing {
  container: SketchedContainer;
  statedBytes: number;
  heldBytes: number;
}

type Side = (container: SketchedContainer) => boolean;

const isAboveRequest: Side = (container) => !isWithinRequest(container);
const isBurstable: Side = ({ qos }) => qos === "Burstable";
const isBestEffort: Side = ({ qos }) => qos === "BestEffort";

/** What `predict` would say of the first kill, without the cost of a whole workload. */
export function judgeSketch({ nodeMemoryBytes, containers }: Sketch, formula: Formula): SketchJudgement {
  const standings = containers.map((container) => standingOf(container, formula, nodeMemoryBytes));
  return {
    request: judgeContest(standings, isWithinRequest, isAboveRequest),
    class: judgeContest(standings, isBurstable, isBestEffort),
  };
}

function standingOf(container: SketchedContainer, formula: Formula, capacity: number): Standing {
  const { usageBytes, limitBytes, processes: count } = container;
  const bytes = Math.floor(usageBytes / count);
  const oomScoreAdj = scoreOf(container, formula, capacity);
  const stated: ProcessGroup = { id: "", container: "", count, steadyBytes: bytes, bytes, oomScoreAdj };
  const [held = stated] = holdUnderLimit([stated], limitBytes);
  return {
    container,
    statedBytes: expectedPointsBytes(stated, capacity, REFERENCE_KERNEL.pageBytes),
    heldBytes: expectedPointsBytes(held, capacity, REFERENCE_KERNEL.pageBytes),
  };
}

function scoreOf({ qos, requestBytes, limitBytes }: SketchedContainer, formula: Formula, capacity: number): number {
  if (qos !== "Burstable") return qos === "Guaranteed" ? GUARANTEED_SCORE : BEST_EFFORT_SCORE;
  return clampBurstable(
    Math.round(formula.burstable({ request: requestBytes, limit: limitBytes ?? undefined, capacity })),
  );
}

function judgeContest(standings: readonly Standing[], shouldLive: Side, shouldDie: Side): Contest {
  const living = topOf(standings, shouldLive);
  const dying = topOf(standings, shouldDie);
  const statedLead = living.statedBytes - dying.statedBytes;
  if (!Number.isFinite(statedLead)) return { outcome: "impossible", marginBytes: 0 };
  const heldLead = living.heldBytes - dying.heldBytes;
  const marginBytes = Math.min(statedLead, heldLead);
  if (marginBytes > COUNTING_ERROR_BYTES) return { outcome: "inverted", marginBytes };
  return { outcome: Math.max(statedLead, heldLead) < -COUNTING_ERROR_BYTES ? "upright" : "too-close", marginBytes };
}

function topOf(standings: readonly Standing[], side: Side): Omit<Standing, "container"> {
  const top = { statedBytes: Number.NEGATIVE_INFINITY, heldBytes: Number.NEGATIVE_INFINITY };
  for (const { container, statedBytes, heldBytes } of standings) {
    if (!side(container)) continue;
    top.statedBytes = Math.max(top.statedBytes, statedBytes);
    top.heldBytes = Math.max(top.heldBytes, heldBytes);
  }
  return top;
}
