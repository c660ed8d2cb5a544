import type { Formula } from "../formulas/formula.ts";
import { formulaChoice } from "../formulas/index.ts";
import { isPlanned, type Plan } from "../plan.ts";
import { planWorkload } from "../planner.ts";
import { predict } from "../prediction.ts";
import type { Testbed } from "../testbed.ts";
import type { Workload } from "../workload.ts";
import { type Pair, sketchOf } from "./pair.ts";
import { toWorkloadText } from "./workload-text.ts";

export function writeFind(pair: Pair, formula: Formula): string {
  return toWorkloadText(sketchOf(pair), {
    name: `hunt-${formula.name}`,
    description: `Under ${formulaChoice(formula)}, the model predicts that the container within its request dies first.`,
    pods: ["within", "above"],
  });
}

/** The search takes short cuts, so a find counts only once the whole model and the planner say the same of its file. */
export function planFind(workload: Workload, formula: Formula, testbed: Testbed): Plan {
  const fault = (what: string): Error => new Error(`${workload.name} should be an inversion, but ${what}`);
  const [prediction] = predict(workload, [formula]).predictions;
  if (prediction?.verdict !== "violated") throw fault(`predict says ${prediction?.verdict}: ${prediction?.reason}`);
  const [plan] = planWorkload(workload, [formula], testbed);
  if (!plan || !isPlanned(plan) || !["true-size", "aliased"].includes(plan.method))
    throw fault(`${testbed.cluster} cannot run it at true size`);
  if (!plan.deaths.every(({ leaders, breaking }) => leaders.every((id) => breaking.includes(id))))
    throw fault(`it is too close to call on ${testbed.cluster}`);
  return plan;
}
