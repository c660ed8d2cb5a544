import type { InversionResult, SampleJudgement } from "./judge.ts";

/**
 * The rate is `inverted` divided by `possible`. A workload that is too close to call counts as possible, but not as
 * inverted.
 */
export interface Count {
  possible: number;
  inverted: number;
  tooClose: number;
}

export interface Tally {
  workloads: number;
  inversions: Count;
  classInversions: Count;
  /** Workloads that are inverted in both ways, and so in both counts. */
  both: number;
}

export function emptyTally(): Tally {
  const emptyCount = (): Count => ({ possible: 0, inverted: 0, tooClose: 0 });
  return { workloads: 0, inversions: emptyCount(), classInversions: emptyCount(), both: 0 };
}

export function addToTally(tally: Tally, judgement: SampleJudgement): void {
  tally.workloads += 1;
  addToCount(tally.inversions, judgement.request.outcome);
  addToCount(tally.classInversions, judgement.class.outcome);
  if (judgement.request.outcome === "inverted" && judgement.class.outcome === "inverted") tally.both += 1;
}

function addToCount(count: Count, outcome: InversionResult): void {
  if (outcome !== "impossible") count.possible += 1;
  if (outcome === "inverted") count.inverted += 1;
  if (outcome === "too-close") count.tooClose += 1;
}
