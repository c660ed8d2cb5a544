import { NO_KUBELET } from "../../plan/method.ts";
import { combineVerdicts } from "../../plan/prediction/prediction.ts";
import { scoreSourceKindOf } from "../../plan/score-source.ts";
import { chooseForConfirmation } from "../../provider/choose-provider.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import type { Context } from "../../util/progress.ts";
import type { CellResult } from "../../verdict/result.ts";
import { underNeededPressures } from "../../workload/workload.ts";
import { type FlipTrials, planConfirmation } from "./confirmation-plan.ts";
import { describeFlip } from "./search.ts";
import type { Sweep, SweepOptions } from "./sweep.ts";
import type { Confirmation, ObservedSide, SweepResult, SweptFlip } from "./sweep-result.ts";

/** Runs both sides of the flips, all in one run folder. There is no outcome if nothing could be run. */
export async function confirmSweep(
  sweep: Sweep,
  { cluster, out, jobs }: SweepOptions,
  context: Context,
): Promise<{ result: SweepResult; outcome?: RunOutcome }> {
  const { kubernetesVersion } = sweep.workload;
  const choice = { cluster, kubernetes: kubernetesVersion ? [kubernetesVersion] : [] };
  const evicts = underNeededPressures(sweep.workload).some(({ pressure }) => pressure !== "sudden");
  const { provider, capabilities } = await chooseForConfirmation(choice, context, evicts);

  const { trials, runPlan } = planConfirmation(sweep, capabilities);
  const outcome = runPlan && (await runCells({ provider, runPlan, trials: 1, out, jobs }, context));
  const flips = sweep.found.map((found) => {
    const [flip, chosen] = [describeFlip(found), trials.get(found)];
    return { ...flip, ...(chosen && judgeFlip(flip, chosen, outcome?.result.results ?? [])) };
  });
  return { result: { ...sweep.result, flips, ...(outcome && { run: outcome.result }) }, outcome };
}

const SIDES = ["below", "above"] as const;

/** A flip is refuted if either side contradicts the model. It is confirmed only if both sides agree with the model. */
export function judgeFlip(flip: SweptFlip, trials: FlipTrials, results: readonly CellResult[]): Confirmation {
  if ("whyNot" in trials) return { confirmed: null, reason: trials.whyNot };
  const cellsOf = (side: (typeof SIDES)[number]): CellResult[] =>
    results.filter(
      (cell) =>
        cell.workload === trials[side].workload.name &&
        (cell.formula === flip.formula || scoreSourceKindOf(cell) === "none"),
    );
  const observe = (side: (typeof SIDES)[number]): ObservedSide => {
    const verdicts = cellsOf(side).map(({ verdict }) => (verdict === "skipped" ? "inconclusive" : verdict));
    return {
      value: trials[side].value,
      workload: trials[side].workload.name,
      verdict: verdicts.length > 0 ? combineVerdicts(verdicts) : "inconclusive",
      victims: [...new Set(cellsOf(side).flatMap(({ kills }) => Object.keys(kills)))],
    };
  };
  const observed = { below: observe("below"), above: observe("above") };
  const cells = SIDES.flatMap(cellsOf);

  const opposite = SIDES.find((side) => ![flip[side].verdict, "inconclusive"].includes(observed[side].verdict));
  const disagreement =
    cells.flatMap(({ disagreements }) => disagreements)[0] ??
    (opposite && `the trial ${opposite} the flip was ${observed[opposite].verdict}, not ${flip[opposite].verdict}`);
  if (disagreement) return { confirmed: false, reason: `the node and the model disagree: ${disagreement}`, observed };

  const undecided = SIDES.find((side) => observed[side].verdict === "inconclusive");
  if (undecided) {
    const cell = cellsOf(undecided).find(({ verdict }) => verdict !== "held");
    return {
      confirmed: null,
      reason: `the trial ${undecided} the flip gave no verdict: ${cell?.reason ?? "no trial"}`,
      observed,
    };
  }
  const node = cells.some(({ plan }) => plan?.withoutKubelet) ? `a real kernel, with ${NO_KUBELET},` : "a real node";
  return { confirmed: true, reason: `${node} gave the predicted verdict on each side`, observed };
}
