import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Formula } from "../kubernetes/formulas/formula.ts";
import { BUILT_IN_FORMULAS, readStoredFormula } from "../kubernetes/formulas/index.ts";
import { caseId, cellId } from "../plan/cell-key.ts";
import { isSameCase, trialOwnerOf } from "../plan/matrix.ts";
import { OWN_KUBERNETES } from "../plan/node-config.ts";
import { type Cell, isPlanned, type Plan } from "../plan/plan.ts";
import type { RunFolder, StoredTrial } from "../record/run-folder.ts";
import { InputError } from "../util/errors.ts";
import { lowest } from "../util/numbers.ts";
import type { BaselineChange, LostVerdict } from "../verdict/baseline.ts";
import { judgeCell } from "../verdict/judge-cell.ts";
import { damagedTrial, judgeTrial } from "../verdict/judge-trial.ts";
import type { CellResult, RunResult, TrialResult } from "../verdict/result.ts";
import { besideControl } from "../verdict/triggers/paged-leak.ts";

/** All that the reports are made from. It comes from stored evidence alone. */
export interface ReportInput {
  results: CellResult[];
  /** Those of the run's score sources that are formulas. */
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

export interface JudgedRun {
  result: RunResult;
  reportInput: ReportInput;
}

/** One cell's record, from however many folders. */
interface CellRecord {
  cell: Cell;
  source: RunFolder;
  wantedTrials: number;
  trials: Map<TrialResult, StoredTrial>;
}

/** `base` is the folder that the paths of kernel logs are relative to. */
export async function judgeStoredTrials(
  folder: RunFolder,
  plan: Plan,
  base = folder.directory,
): Promise<Map<TrialResult, StoredTrial>> {
  const stored = await folder.readTrials(trialOwnerOf(plan, folder.header.cells));
  return new Map(
    stored.map((trial) => {
      const path = relative(base, join(folder.directory, trial.kernelLogPath));
      return [trial.evidence ? judgeTrial(plan, trial.evidence, path) : damagedTrial(trial.damage, path), trial];
    }),
  );
}

/** Judges from the record alone. Trials of one cell in several folders count together. */
export async function judgeFolders(folders: readonly RunFolder[], directory: string): Promise<JudgedRun> {
  const records = [...(await gatherCells(folders, directory)).values()];
  requireComparableCases(records);
  const cells = records.map(({ cell, wantedTrials, trials }) => {
    // Under `--formula kubelet` the oom_score_adj values, and so the real plan, are known only once a trial has read them.
    const plan = [...trials.values()].find(({ evidence }) => evidence?.plan)?.evidence?.plan;
    const judged = [...trials.keys()];
    // Several runs together may have more valid trials than any wanted, and so may have more invalid ones.
    return judgeCell(plan ?? cell, judged, Math.max(wantedTrials, judged.filter(({ valid }) => valid).length));
  });
  const results = cells.map((cell) => besideControl(cell, cells));
  const headers = folders.map(({ header }) => header);
  const own = [...new Set(headers.flatMap(({ formulas }) => formulas))].map(readStoredFormula);
  const twice = own.find(({ name }, index) => own.findIndex((other) => other.name === name) < index);
  if (twice)
    throw new InputError(`the runs have two formulas named ${twice.name}, so their results could not be told apart`);
  const builtIn = BUILT_IN_FORMULAS.filter(
    ({ name }) => results.some(({ formula }) => formula === name) && !own.some((one) => one.name === name),
  );
  return {
    result: { directory, results, missingShards: findMissingShards(folders) },
    reportInput: {
      results,
      formulas: [...builtIn, ...own],
      createdAt: headers.map(({ createdAt }) => createdAt).sort()[0] ?? "",
      oomlabVersion: [...new Set(headers.map(({ oomlabVersion }) => oomlabVersion))].join(", "),
      wantedTrials: lowest(headers.map(({ wantedTrials }) => wantedTrials)),
      missingShards: findMissingShards(folders),
      kernelLogs: new Map(
        records.flatMap(({ trials }) =>
          [...trials].map(([trial, { evidence }]) => [trial, evidence?.kernelLog ?? ""] as const),
        ),
      ),
    },
  };
}

async function gatherCells(folders: readonly RunFolder[], base: string): Promise<Map<string, CellRecord>> {
  const records = new Map<string, CellRecord>();
  for (const source of folders) {
    const { cells, wantedTrials } = source.header;
    for (const cell of cells) {
      const earlier = records.get(cellId(cell));
      const trials: CellRecord["trials"] = isPlanned(cell) ? await judgeStoredTrials(source, cell, base) : new Map();
      if (!earlier || !isPlanned(earlier.cell)) records.set(cellId(cell), { cell, source, wantedTrials, trials });
      else if (isPlanned(cell)) {
        requireSameExperiment(earlier, cell, source);
        earlier.wantedTrials = Math.max(earlier.wantedTrials, wantedTrials);
        for (const [trial, stored] of trials) {
          // A copy of a trial is no second opinion.
          if (
            ![...earlier.trials.values()].some(({ evidence, damage }) =>
              isDeepStrictEqual([evidence, damage], [stored.evidence, stored.damage]),
            )
          )
            earlier.trials.set(trial, stored);
        }
      }
    }
  }
  return records;
}

function requireSameExperiment({ cell, source }: CellRecord, plan: Plan, other: RunFolder): void {
  const experimentOf = (one: Cell, { header }: RunFolder): unknown => [
    { ...one, sharesWith: null },
    header.clusterFingerprint,
  ];
  // Two builds of the user's own have one name, and may differ.
  if (
    isDeepStrictEqual(experimentOf(cell, source), experimentOf(plan, other)) &&
    plan.kubernetesVersion !== OWN_KUBERNETES
  )
    return;
  throw new InputError(
    `${source.directory} and ${other.directory} ran ${plan.workload} under ${plan.formula} differently, so their trials cannot count together`,
  );
}

/** The reports compare the formulas of a row, and two runs may have given one name to different workloads. */
function requireComparableCases(records: readonly CellRecord[]): void {
  const firstOfCase = new Map<string, { plan: Plan; source: RunFolder }>();
  for (const { cell: plan, source } of records) {
    if (!isPlanned(plan)) continue;
    const first = firstOfCase.get(caseId(plan));
    if (!first) firstOfCase.set(caseId(plan), { plan, source });
    else if (first.source !== source && !isSameCase(first.plan, plan)) {
      throw new InputError(
        `${first.source.directory} and ${source.directory} ran different workloads named ${plan.workload}, so their formulas cannot be compared. Report on each alone`,
      );
    }
  }
}

function findMissingShards(folders: readonly RunFolder[]): string[] {
  const shards = folders.flatMap(({ header }) => header.shard ?? []);
  const missing = shards.flatMap(({ count, matrix }) =>
    Array.from({ length: count }, (_, index) => index + 1)
      .filter((index) => !shards.some((one) => one.index === index && one.count === count && one.matrix === matrix))
      .map((index) => `${index}/${count}`),
  );
  return [...new Set(missing)];
}
