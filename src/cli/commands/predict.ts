import { InputError } from "../../errors.ts";
import { chooseFormulas } from "../../model/formulas/index.ts";
import { KUBELET_FORMULA } from "../../model/plan.ts";
import { predict as predictWorkload } from "../../model/prediction.ts";
import { renderPrediction } from "../../report/prediction-text.ts";
import { type OutputOptions, print, say } from "../output.ts";
import { loadWorkloads, type WorkloadOptions } from "../workload-options.ts";

export async function predict(
  choice: string | undefined,
  options: WorkloadOptions & OutputOptions & { formula?: string[] },
): Promise<void> {
  if (options.formula?.includes(KUBELET_FORMULA))
    throw new InputError("--formula kubelet: only a real node knows its kubelet's scores. Use run");
  const formulas = chooseFormulas(options.formula ?? []);
  const workloads = await loadWorkloads(choice ? [choice] : [], options, say);
  for (const workload of workloads) print(predictWorkload(workload, formulas), renderPrediction, options);
}
