import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { predict as predictWorkload } from "../../plan/prediction/prediction.ts";
import { renderPrediction } from "../../report/prediction-text.ts";
import { loadMatrix, type MatrixOptions } from "../../workload/load-workloads.ts";
import { type OutputOptions, print, say } from "../output.ts";
export async function predict(
  choice: string | undefined,
  options: MatrixOptions & OutputOptions & { formula?: string[] },
): Promise<void> {
  const formulas = chooseFormulas(options.formula ?? []);
  const workloads = await loadMatrix(choice ? [choice] : [], options, say);
  const predictions = workloads.map((workload) => predictWorkload(workload, formulas));
  print(
    predictions.length === 1 ? predictions[0] : predictions,
    (_, paint) => predictions.map((one) => renderPrediction(one, paint)).join("\n"),
    options,
  );
}
