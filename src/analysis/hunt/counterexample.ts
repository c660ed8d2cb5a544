import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { formulaChoice } from "../../kubernetes/formulas/index.ts";
import type { Capabilities } from "../../plan/capabilities.ts";
import { isPlanned, type Plan } from "../../plan/plan.ts";
import { planWorkload } from "../../plan/planner.ts";
import { predict } from "../../plan/prediction/prediction.ts";
import { fromFormula } from "../../plan/score-source.ts";
import type { Workload } from "../../workload/workload.ts";
import { type Pair, sampleOf } from "./pair.ts";
import { toWorkloadText } from "./workload-text.ts";

export function writeCounterexample(pair: Pair, formula: Formula): string {
  return toWorkloadText(sampleOf(pair), {
    name: `hunt-${formula.name}`,
    description: `Under ${formulaChoice(formula)}, the model predicts that the container within its request dies first.`,
    pods: ["within", "above"],
  });
}

/**
 * The search takes short cuts. So a counterexample counts only if the full model and the planner agree about its
 * workload file.
 */
export function planCounterexample(workload: Workload, formula: Formula, capabilities: Capabilities): Plan {
  const fault = (what: string): Error => new Error(`${workload.name} should be an inversion, but ${what}`);
  const [prediction] = predict(workload, [formula]).predictions;
  if (prediction?.verdict !== "violated") throw fault(`predict says ${prediction?.verdict}: ${prediction?.reason}`);
  const [plan] = planWorkload(workload, [fromFormula(formula)], capabilities);
  if (!plan || !isPlanned(plan) || !["true-size", "aliased"].includes(plan.method))
    throw fault(`${capabilities.cluster} cannot run it at true size`);
  if (
    !plan.deaths.every(({ predictedVictims, violatingVictims }) =>
      predictedVictims.every((id) => violatingVictims.includes(id)),
    )
  )
    throw fault(`it is too close to call on ${capabilities.cluster}`);
  return plan;
}
