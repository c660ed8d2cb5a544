import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { openCluster } from "../../cluster/choose-cluster.ts";
import { InputError } from "../../errors.ts";
import { fingerprint } from "../../host/cache.ts";
import { formulaChoice } from "../../model/formulas/index.ts";
import { isSameCase, keyOf, type Shard } from "../../model/matrix.ts";
import { ANY_FORMULA, type Cell, isPlanned, KUBELET_FORMULA } from "../../model/plan.ts";
import { kubeletFormula } from "../../model/planner.ts";
import { RunFolder } from "../../report/run-folder.ts";
import { nameCell } from "../../report/summary/grid.ts";
import { type RunOutcome, resumeRun } from "../../run/run.ts";
import { makeSchedule } from "../../run/schedule.ts";
import { interruptibleContext } from "../interruption.ts";
import { chooseRunFormulas, loadRows } from "../matrix-options.ts";
import type { RunOptions } from "./run.ts";

/** The plans come from the folder. What it cannot hold, such as a cluster file or a kubelet, must be given again. */
export async function resume(choices: string[], options: RunOptions): Promise<RunOutcome> {
  const directory = options.resume === true ? options.out : options.resume;
  if (directory === undefined) throw new InputError("--resume needs the run folder");
  if (options.dryRun) throw new InputError("--resume cannot be a dry run; report shows what the folder has");
  if (options.out !== undefined && resolve(options.out) !== resolve(directory))
    throw new InputError("--resume goes on in the run's own folder, and --out names another");
  const folder = await RunFolder.open(directory);
  requireSameOptions(folder, options);
  const { cells, setup } = folder.header;
  const plans = cells.filter(isPlanned);

  const context = interruptibleContext();
  const cluster = await openCluster(options.cluster ?? cells[0]?.cluster ?? "vm", {
    featureGates: setup?.featureGates,
    ...options,
  });
  const testbed = await cluster.survey(context);
  const isSame = plans.every((plan) => plan.cluster === cluster.name && isDeepStrictEqual(plan.kernel, testbed.kernel));
  if (!isSame || (setup && !isDeepStrictEqual(setup, cluster.setup))) {
    throw new InputError(
      `${directory} was run on another cluster. Give the --cluster and --kubernetes-bin that it had`,
    );
  }

  const { all, manifests, node, usage, processes, nodeMemory, pressure } = options;
  const namesWorkloads = [choices[0], all, manifests, node, usage, processes, nodeMemory, pressure].some(
    (one) => one !== undefined,
  );
  // A kubelet's scores are planned for in each trial, which takes the workload itself.
  const needsWorkloads = plans.some(({ formula }) => formula === KUBELET_FORMULA);
  const workloads = namesWorkloads || needsWorkloads ? await loadRows(choices, options) : [];
  const schedule = makeSchedule(workloads, chooseRunFormulas(options.formula ?? storedFormulas(folder)), testbed, true);
  if (workloads.length > 0) requireSameCells(folder, schedule.cells);
  return resumeRun(folder, cluster, schedule.replan, context);
}

/** As `--formula` would give them. A run of evictions alone has none. */
function storedFormulas({ header: { cells, formulas = [] } }: RunFolder): string[] {
  const names = new Set(cells.map(({ formula }) => formula).filter((name) => name !== ANY_FORMULA));
  return [...names].map((name) => formulas.find((choice) => choice.startsWith(`${name}=`)) ?? name);
}

function refusal({ directory }: RunFolder, difference: string): InputError {
  return new InputError(`--resume: ${directory} ${difference}. Give what that run had, or start a new one`);
}

function requireSameOptions(folder: RunFolder, { trials, seed, shard, formula }: RunOptions): void {
  const { header } = folder;
  const shardText = (one: Shard | undefined): string | undefined => one && `${one.index}/${one.count}`;
  const comparisons = {
    "--trials": [trials, header.wantedTrials],
    "--seed": [seed, header.seed],
    "--shard": [shardText(shard), shardText(header.shard)],
  };
  for (const [option, [given, stored]] of Object.entries(comparisons)) {
    if (given !== undefined && given !== stored)
      throw refusal(folder, `was run with ${stored === undefined ? `no ${option}` : `${option} ${stored}`}`);
  }
  const stored = storedFormulas(folder);
  if (!formula || stored.length === 0) return;
  const given = chooseRunFormulas(formula).map((one) => (one === kubeletFormula ? one.name : formulaChoice(one)));
  // A shard may have only some of its run's formulas.
  if (stored.some((one) => !given.includes(one)) || (!header.shard && given.length !== stored.length))
    throw refusal(folder, `was run with the formulas ${stored.join(", ")}`);
}

function requireSameCells(folder: RunFolder, planned: readonly Cell[]): void {
  const { cells, shard } = folder.header;
  const given = new Map(planned.map((cell) => [keyOf(cell), cell]));
  for (const cell of cells) {
    const other = given.get(keyOf(cell));
    const isSame = other && (!isPlanned(cell) || (isPlanned(other) && isSameCase(cell, other)));
    if (!isSame)
      throw refusal(folder, `has ${nameCell(cell)}, which these arguments ${other ? "change" : "leave out"}`);
    given.delete(keyOf(cell));
  }
  const [added] = given.values();
  const isWhole = shard ? shard.matrix === fingerprint(planned.map(keyOf), []) : !added;
  if (!isWhole)
    throw refusal(folder, shard ? "is a shard of another matrix" : `does not have ${added && nameCell(added)}`);
}
