import { fingerprint } from "../host/cache.ts";
import { cellId } from "../plan/cell-key.ts";
import { type Shard, takeShard } from "../plan/matrix.ts";
import { chooseScoreSources, type ScoreSource } from "../plan/score-source.ts";
import { type ClusterOptions, chooseProvider } from "../provider/choose-provider.ts";
import { InputError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { noteUnusedSettings } from "../workload/kubelet-memory.ts";
import { underNeededPressures, type Workload } from "../workload/workload.ts";
import type { RunRequest } from "./run.ts";
import { planOnKernels } from "./run-plan.ts";
export interface StartOptions extends ClusterOptions {
  formula?: string[];
  trials?: number;
  out?: string;
  jobs?: number;
  seed?: number;
  shard?: Shard;
  all?: boolean;
  nodeMemory?: number[];
}

/** Chooses the provider and plans the run. It starts no node. */
export async function prepareRun(
  workloads: readonly Workload[],
  options: StartOptions,
  context: Context,
): Promise<RunRequest> {
  const { trials = 1, out, jobs, seed, shard, all = false, nodeMemory } = options;
  const sources = chooseScoreSources(options.formula);
  const provider = await chooseProvider(options, context, findNeedOfTrueSize(workloads, sources, all));
  const kernels = await provider.survey(context);
  const pressures = new Set(workloads.flatMap(underNeededPressures).map(({ pressure }) => pressure));
  if (!kernels[0].hasKubelet && !pressures.has("sudden"))
    throw new InputError(
      `${[...pressures].join(" and ")} pressure needs a kubelet to evict, and the ${provider.name} cluster has none. Use vm or kind`,
    );
  const warn = (text: string): void => context.progress.say(`warning: the ${provider.name} cluster file: ${text}`);
  for (const pressure of pressures) noteUnusedSettings(pressure, kernels[0].kubeletMemory ?? {}, false, warn);
  const whole = planOnKernels(workloads, sources, kernels, all || nodeMemory !== undefined);
  if (!shard) return { provider, runPlan: whole, trials, out, jobs, seed };
  const runPlan = { ...whole, cells: takeShard(whole.cells, shard) };
  return {
    provider,
    runPlan,
    trials,
    out,
    jobs,
    seed,
    shard: { ...shard, matrix: fingerprint(whole.cells.map(cellId), []) },
  };
}

function findNeedOfTrueSize(
  workloads: readonly Workload[],
  sources: readonly ScoreSource[],
  isCatalogue: boolean,
): string | undefined {
  if (sources.some(({ kind }) => kind === "kubelet")) return "--formula kubelet";
  const pressures = workloads.flatMap(underNeededPressures).map(({ pressure }) => pressure);
  const withKubelet = pressures.find((pressure) => pressure !== "sudden");
  return withKubelet && !(isCatalogue && pressures.includes("sudden")) ? `${withKubelet} pressure` : undefined;
}
