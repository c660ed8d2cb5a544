import { chooseForConfirmation } from "../../provider/choose-provider.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import type { Context } from "../../util/progress.ts";
import { underNeededPressures } from "../../workload/workload.ts";
import { planConfirmation } from "./confirmation-plan.ts";
import { judgeFlip } from "./judge-flip.ts";
import { describeFlip } from "./search.ts";
import type { Sweep, SweepOptions } from "./sweep.ts";
import type { SweepResult } from "./sweep-result.ts";

/** Runs both sides of the flips, all in one run folder. There is no outcome if nothing could be run. */
export async function confirmSweep(
  sweep: Sweep,
  { cluster, out, jobs }: SweepOptions,
  context: Context,
): Promise<{ result: SweepResult; outcome?: RunOutcome }> {
  const { kubernetesVersion } = sweep.workload;
  const choice = { cluster, kubernetes: kubernetesVersion ? [kubernetesVersion] : [] };
  const evicts = underNeededPressures(sweep.workload).some(({ pressure }) => pressure === "slow");
  const { provider, capabilities } = await chooseForConfirmation(choice, context, evicts);

  const { trials, runPlan } = planConfirmation(sweep, capabilities);
  const outcome = runPlan && (await runCells({ provider, runPlan, trials: 1, out, jobs }, context));
  const flips = sweep.found.map((found) => {
    const [flip, chosen] = [describeFlip(found), trials.get(found)];
    return { ...flip, ...(chosen && judgeFlip(flip, chosen, outcome?.result.results ?? [])) };
  });
  return { result: { ...sweep.result, flips, ...(outcome && { run: outcome.result }) }, outcome };
}
