import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { InputError } from "../errors.ts";
import { BUILT_IN_FORMULAS, chooseFormulas } from "../model/formulas/index.ts";
import { isSameCase, keyOf, trialOwnerOf } from "../model/matrix.ts";
import { lowest } from "../model/numbers.ts";
import { type Cell, isPlanned, type Plan } from "../model/plan.ts";
import { judgeCell } from "../verdict/judge-cell.ts";
import { damagedTrial, judgeTrial } from "../verdict/judge-trial.ts";
import type { RunResult, TrialResult } from "../verdict/result.ts";
import type { ReportInput } from "./report-input.ts";
import type { RunFolder, StoredTrial } from "./run-folder.ts";
import { rowKey } from "./summary/grid.ts";

export interface JudgedRun {
  result: RunResult;
  reportInput: ReportInput;
}

/** One cell's record, from however many folders. */
interface Pool {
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
  const pools = [...(await poolCells(folders, directory)).values()];
  requireComparableRows(pools);
  const results = pools.map(({ cell, wantedTrials, trials }) => {
    // Under `--formula kubelet` the scores, and so the real plan, are known only once a trial has read them.
    const plan = [...trials.values()].find(({ evidence }) => evidence?.plan)?.evidence?.plan;
    const judged = [...trials.keys()];
    // Several runs together may have more valid trials than any wanted, and so may have more invalid ones.
    return judgeCell(plan ?? cell, judged, Math.max(wantedTrials, judged.filter(({ valid }) => valid).length));
  });
  const headers = folders.map(({ header }) => header);
  const builtIn = BUILT_IN_FORMULAS.filter(({ name }) => results.some(({ formula }) => formula === name));
  const expressions = [...new Set(headers.flatMap(({ formulas = [] }) => formulas))];
  return {
    result: { directory, results, missingShards: findMissingShards(folders) },
    reportInput: {
      results,
      formulas: [...builtIn, ...(expressions.length > 0 ? chooseFormulas(expressions) : [])],
      createdAt: headers.map(({ createdAt }) => createdAt).sort()[0] ?? "",
      oomlabVersion: [...new Set(headers.map(({ oomlabVersion }) => oomlabVersion))].join(", "),
      wantedTrials: lowest(headers.map(({ wantedTrials }) => wantedTrials)),
      missingShards: findMissingShards(folders),
      kernelLogs: new Map(
        pools.flatMap(({ trials }) =>
          [...trials].map(([trial, { evidence }]) => [trial, evidence?.kernelLog ?? ""] as const),
        ),
      ),
    },
  };
}

async function poolCells(folders: readonly RunFolder[], base: string): Promise<Map<string, Pool>> {
  const pools = new Map<string, Pool>();
  for (const source of folders) {
    const { cells, wantedTrials } = source.header;
    for (const cell of cells) {
      const earlier = pools.get(keyOf(cell));
      const trials: Pool["trials"] = isPlanned(cell) ? await judgeStoredTrials(source, cell, base) : new Map();
      if (!earlier || !isPlanned(earlier.cell)) pools.set(keyOf(cell), { cell, source, wantedTrials, trials });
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
  return pools;
}

function requireSameExperiment({ cell, source }: Pool, plan: Plan, other: RunFolder): void {
  const experimentOf = (one: Cell, { header }: RunFolder): unknown => [
    { ...one, sharesWith: null, premises: null, flips: (isPlanned(one) && one.flips) || [] },
    header.setup,
  ];
  if (isDeepStrictEqual(experimentOf(cell, source), experimentOf(plan, other)) && !other.header.setup?.hasOwnKubernetes)
    return;
  throw new InputError(
    `${source.directory} and ${other.directory} ran ${plan.workload} under ${plan.formula} differently, so their trials cannot count together`,
  );
}

/** The reports compare the formulas of a row, and two runs may have given one name to different workloads. */
function requireComparableRows(pools: readonly Pool[]): void {
  const firstOfRow = new Map<string, { plan: Plan; source: RunFolder }>();
  for (const { cell: plan, source } of pools) {
    if (!isPlanned(plan)) continue;
    const first = firstOfRow.get(rowKey(plan));
    if (!first) firstOfRow.set(rowKey(plan), { plan, source });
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
