import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { predict as predictWorkload } from "../../plan/prediction/prediction.ts";
import { renderPrediction } from "../../report/prediction-text.ts";
import { loadMatrix, type MatrixOptions } from "../../workload/load-workloads.ts";
import { type OutputOptions, print, say, terminalWidth } from "../output.ts";
export async function predict(
  choice: string | undefined,
  options: MatrixOptions & OutputOptions & { formula?: string[]; full?: boolean },
): Promise<void> {
  const formulas = chooseFormulas(options.formula ?? []);
  const workloads = await loadMatrix(choice ? [choice] : [], options, say);
  const predictions = workloads.map((workload) => predictWorkload(workload, formulas));
  const layout = { width: terminalWidth(), isFull: options.full ?? false };
  print(
    predictions.length === 1 ? predictions[0] : predictions,
    (_, paint) => predictions.map((one) => renderPrediction(one, layout, paint)).join("\n"),
    options,
  );
}
