import { isNewBaseline, type KnownVerdict, readBaseline } from "../record/baseline-file.ts";
import { InputError } from "../util/errors.ts";
import {
  type BaselineChange,
  findChanges,
  findLostVerdicts,
  type LostVerdict,
  listEdits,
  updateBaseline,
} from "../verdict/baseline.ts";
import type { RunResult } from "../verdict/result.ts";

export interface BaselineOptions {
  baseline?: string;
  updateBaseline?: boolean;
}

export interface Baseline {
  path: string;
  verdicts: KnownVerdict[];
  isToBeUpdated: boolean;
}

export interface BaselineComparison {
  changes: BaselineChange[];
  lostVerdicts: LostVerdict[];
  /** What the file is to hold from now on, and how that differs. Absent if no update was asked for, or the run is unfit. */
  update?: { verdicts: KnownVerdict[]; edits: BaselineChange[] };
}

/** Read before any trial, so that a mistake in it does not waste a night. */
export async function openBaseline({
  baseline: path,
  updateBaseline: isToBeUpdated = false,
}: BaselineOptions): Promise<Baseline | undefined> {
  if (path === undefined) {
    if (isToBeUpdated) throw new InputError("--update-baseline needs --baseline FILE");
    return undefined;
  }
  return { path, verdicts: isNewBaseline(path, isToBeUpdated) ? [] : await readBaseline(path), isToBeUpdated };
}

export function compareWithBaseline({ results, missingShards }: RunResult, baseline: Baseline): BaselineComparison {
  const isFit =
    missingShards.length === 0 &&
    results.every(({ lacksTrials, disagreements }) => !lacksTrials && disagreements.length === 0);
  const isUpdated = baseline.isToBeUpdated && isFit;
  const verdicts = isUpdated ? updateBaseline(baseline.verdicts, results) : baseline.verdicts;
  return {
    changes: findChanges(verdicts, results),
    lostVerdicts: findLostVerdicts(verdicts, results),
    ...(isUpdated && { update: { verdicts, edits: listEdits(baseline.verdicts, verdicts) } }),
  };
}
