import { isDeepStrictEqual } from "node:util";
import { openCluster } from "../../cluster/choose-cluster.ts";
import { InputError } from "../../errors.ts";
import { isPlanned, KUBELET_FORMULA } from "../../model/plan.ts";
import { kubeletFormula } from "../../model/planner.ts";
import { RunFolder } from "../../report/run-folder.ts";
import { type RunOutcome, resumeRun } from "../../run/run.ts";
import { makeSchedule } from "../../run/schedule.ts";
import { interruptibleContext } from "../interruption.ts";
import { loadRows } from "../matrix-options.ts";
import type { RunOptions } from "./run.ts";

/** The plans come from the folder. What it cannot hold, such as a cluster file or a kubelet, must be given again. */
export async function resume(choices: string[], options: RunOptions): Promise<RunOutcome> {
  const directory = options.resume === true ? options.out : options.resume;
  if (directory === undefined) throw new InputError("--resume needs the run folder");
  if (options.dryRun) throw new InputError("--resume cannot be a dry run; report shows what the folder has");
  const folder = await RunFolder.open(directory);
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

  // A kubelet's scores are planned for in each trial, which takes the workload itself.
  const open = plans.filter(({ formula }) => formula === KUBELET_FORMULA);
  const schedule = makeSchedule(
    open.length > 0 ? await loadRows(choices, options) : [],
    [kubeletFormula],
    testbed,
    true,
  );
  const lost = open.find((plan) => !schedule.cells.some((cell) => isDeepStrictEqual(cell, plan)));
  if (lost) throw new InputError(`to resume --formula kubelet, give ${lost.workload} again, as it was`);
  return resumeRun(folder, cluster, schedule.replan, context);
}
