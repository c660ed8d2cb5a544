import type { Formula } from "../model/formulas/formula.ts";
import type { CellKey } from "../model/plan.ts";
import type { CellResult, TrialResult, Verdict } from "../verdict/result.ts";

/** A cell whose verdict is not the baseline's. */
export interface BaselineChange extends Omit<CellKey, "cluster"> {
  /** Null for a cell that the baseline does not have. */
  was: Verdict | null;
  is: Verdict;
}

export interface LostVerdict extends BaselineChange {
  /** No cluster of the run's type could run the cell, so it does not fail the run. */
  isUnsupported: boolean;
}

/** All that the reports are made from. It comes from stored evidence alone. */
export interface ReportInput {
  results: CellResult[];
  /** Those of the run's formulas that are ours to compute, so not `kubelet`. */
  formulas: Formula[];
  /** Of the earliest folder. */
  createdAt: string;
  oomlabVersion: string;
  /** Of the folder that wanted fewest. */
  wantedTrials: number;
  /** Such as "2/4". */
  missingShards: string[];
  /** Only where a baseline was given. Known inversions are then expected, and only these are failures. */
  changes?: BaselineChange[];
  lostVerdicts?: LostVerdict[];
  kernelLogs: ReadonlyMap<TrialResult, string>;
}
