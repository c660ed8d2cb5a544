import { InputError } from "../../errors.ts";
import { chooseFormulas } from "../../model/formulas/index.ts";
import { KUBELET_FORMULA } from "../../model/plan.ts";
import { predict as predictWorkload } from "../../model/prediction.ts";
import { renderPrediction } from "../../report/prediction-text.ts";
import { loadSizes, type MatrixOptions } from "../matrix-options.ts";
import { type OutputOptions, print } from "../output.ts";

export async function predict(choice: string | undefined, options: MatrixOptions & OutputOptions): Promise<void> {
  if (options.formula?.includes(KUBELET_FORMULA))
    throw new InputError("--formula kubelet: only a real node knows its kubelet's scores. Use run");
  const formulas = chooseFormulas(options.formula ?? []);
  const predictions = (await loadSizes(choice ? [choice] : [], options)).map((one) => predictWorkload(one, formulas));
  print(
    predictions.length === 1 ? predictions[0] : predictions,
    (_, paint) => predictions.map((one) => renderPrediction(one, paint)).join("\n"),
    options,
  );
}
