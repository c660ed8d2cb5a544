import { isDeepStrictEqual } from "node:util";
import { chooseKubernetesVersions } from "../kubernetes/kubelet-version.ts";
import { nameCell, variantId } from "../plan/cell-key.ts";
import { isSameCase, type Shard, takeShard } from "../plan/matrix.ts";
import { OWN_KUBERNETES, softwareOf } from "../plan/node-config.ts";
import { type Cell, isPlanned, type Plan } from "../plan/plan.ts";
import { choiceOf, chooseScoreSources, scoreSourceKindOf } from "../plan/score-source.ts";
import { openProvider } from "../provider/choose-provider.ts";
import { isShippedKernel } from "../provider/guest/kernels.ts";
import { RunFolder } from "../record/run-folder.ts";
import { lockRunFolder } from "../record/run-lock.ts";
import { InputError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { loadMatrix, type MatrixOptions } from "../workload/load-workloads.ts";
import { type RunOutcome, resumeCells } from "./run.ts";
import { planOnKernels } from "./run-plan.ts";
import type { StartOptions } from "./start-run.ts";

export type ResumeOptions = StartOptions & MatrixOptions;

/** The plans come from the folder. What it cannot hold, such as a cluster file or a kubelet, must be given again. */
export async function resumeRun(
  directory: string,
  choices: string[],
  options: ResumeOptions,
  context: Context,
): Promise<RunOutcome> {
  const folder = await RunFolder.open(directory);
  await using _lock = await lockRunFolder(directory);
  requireSameOptions(folder, options);
  const { cells, clusterFingerprint } = folder.header;
  const plans = cells.filter(isPlanned);

  const versions = storedVersions(folder);
  const provider = await openProvider(options.cluster ?? cells[0]?.cluster ?? "vm", {
    featureGates: cells[0]?.featureGates,
    ...versions,
    ...options,
  });
  const kernels = await provider.survey(context);
  const isOnSameNodes = (plan: Plan): boolean =>
    kernels.some(({ kernel, software }) =>
      isDeepStrictEqual(
        [plan.cluster, plan.kernel, softwareOf(plan)],
        [
          provider.name,
          kernel,
          {
            ...(isChosenVersion(plan.kubernetesVersion) && { kubernetesVersion: plan.kubernetesVersion }),
            ...software,
          },
        ],
      ),
    );
  if (!plans.every(isOnSameNodes) || (clusterFingerprint || provider.fingerprint) !== provider.fingerprint)
    throw new InputError(
      `${directory} was run on another cluster. Give the --cluster, --kernel, --kubernetes-bin and --feature-gates that it had`,
    );

  const { all, manifests, node, usage, processes, nodeMemory, pressure } = options;
  const namesWorkloads = [choices[0], all, manifests, node, usage, processes, nodeMemory, pressure].some(
    (one) => one !== undefined,
  );
  // A kubelet's values are planned for in each trial, which takes the workload itself.
  const needsWorkloads = plans.some((plan) => scoreSourceKindOf(plan) === "kubelet");
  const workloads =
    namesWorkloads || needsWorkloads
      ? await loadMatrix(choices, { ...versions, ...options }, context.progress.say)
      : [];
  const runPlan = planOnKernels(
    workloads,
    chooseScoreSources(options.formula ?? storedFormulas(folder)),
    kernels,
    true,
  );
  if (workloads.length > 0) requireSameCells(folder, runPlan.cells);
  return await resumeCells(folder, { provider, runPlan, jobs: options.jobs }, context);
}

function isChosenVersion(kubernetesVersion: string | undefined): kubernetesVersion is string {
  return kubernetesVersion !== undefined && kubernetesVersion !== OWN_KUBERNETES;
}

/** As `--kernel` and `--kubernetes` would give them, but for the user's own builds. */
function storedVersions({ header: { cells } }: RunFolder): { kernel: string[]; kubernetes: string[] } {
  return {
    kernel: [...new Set(cells.flatMap(({ kernelVersion }) => kernelVersion ?? []))].filter(isShippedKernel),
    kubernetes: [...new Set(cells.map(({ kubernetesVersion }) => kubernetesVersion))].filter(isChosenVersion),
  };
}

/** As `--formula` would give them. A run of evictions alone has none. */
function storedFormulas({ header: { cells, formulas } }: RunFolder): string[] {
  const names = new Set(cells.filter((cell) => scoreSourceKindOf(cell) !== "none").map(({ formula }) => formula));
  return [...names].map((name) => formulas.find((choice) => choice.startsWith(`${name}=`)) ?? name);
}

function refusal({ directory }: RunFolder, difference: string): InputError {
  return new InputError(`--resume: ${directory} ${difference}. Give what that run had, or start a new one`);
}

function requireSameOptions(
  folder: RunFolder,
  { trials, seed, shard, formula, kernel, kubernetes }: ResumeOptions,
): void {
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
  const versions = storedVersions(folder);
  const askedFor = {
    kernel: kernel?.filter(isShippedKernel),
    kubernetes: kubernetes && chooseKubernetesVersions(kubernetes),
  };
  for (const option of ["kernel", "kubernetes"] as const) {
    if (askedFor[option] && !isSameChoice(folder, askedFor[option], versions[option]))
      throw refusal(
        folder,
        `was run with ${versions[option].map((one) => `--${option} ${one}`).join(" ") || `no --${option}`}`,
      );
  }
  const stored = storedFormulas(folder);
  if (!formula || stored.length === 0) return;
  if (!isSameChoice(folder, chooseScoreSources(formula).map(choiceOf), stored))
    throw refusal(folder, `was run with the formulas ${stored.join(", ")}`);
}

/** A shard may have only some of what its run was given. */
function isSameChoice({ header }: RunFolder, given: readonly string[], stored: readonly string[]): boolean {
  return (
    stored.every((one) => given.includes(one)) && (header.shard !== undefined || new Set(given).size === stored.length)
  );
}

function requireSameCells(folder: RunFolder, planned: readonly Cell[]): void {
  const { cells, shard } = folder.header;
  const idOfCell = (cell: Cell): string => variantId(cell) + cell.formula;
  const given = new Map(planned.map((cell) => [idOfCell(cell), cell]));
  for (const cell of cells) {
    const other = given.get(idOfCell(cell));
    const isSame = other && (!isPlanned(cell) || (isPlanned(other) && isSameCase(cell, other)));
    if (!isSame)
      throw refusal(folder, `has ${nameCell(cell)}, which these arguments ${other ? "change" : "leave out"}`);
  }
  const stored = new Set(cells.map(idOfCell));
  const added = (shard ? takeShard(planned, shard) : planned).find((cell) => !stored.has(idOfCell(cell)));
  if (added) throw refusal(folder, `does not have ${nameCell(added)}`);
}
