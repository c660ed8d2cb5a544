import type { Formula } from "../model/formulas/formula.ts";
import { BUILT_IN_FORMULAS, formulaChoice } from "../model/formulas/index.ts";
import { kubeletFormula } from "../model/planner.ts";
import type { Context } from "../progress.ts";
import type { RunOutcome, RunRequest } from "./run.ts";

type Request = Omit<RunRequest, "formulas"> & { formulas: readonly Formula[] };

/** Loads the code that talks to a node only now, since it is slow to load. The run folder keeps the expressions. */
export async function runSchedule({ formulas, ...request }: Request, context: Context): Promise<RunOutcome> {
  const expressions = formulas.filter((formula) => formula !== kubeletFormula && !BUILT_IN_FORMULAS.includes(formula));
  const { runCells } = await import("./run.ts");
  return runCells({ ...request, formulas: expressions.map(formulaChoice) }, context);
}
