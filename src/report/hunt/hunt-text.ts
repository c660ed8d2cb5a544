import type { Confirmation, HuntResult } from "../../analysis/hunt/hunt-result.ts";
import { renderRun } from "../terminal.ts";
import type { Paint } from "../text.ts";
import { renderFullNodes } from "./full-nodes-text.ts";
import { layoutFor } from "./layout.ts";
import { renderSampledRun } from "./sampled-run-text.ts";
import { renderSmallWorkloads } from "./small-workloads-text.ts";
import { renderTuning } from "./tuning-text.ts";

export function renderHunt(result: HuntResult, paint: Paint, isFull: boolean): string {
  const { seed, fullNodes, tuning, written, run, sampledRun } = result;
  const layout = layoutFor(result, paint, isFull);
  const sections = [
    [`${paint(`Hunt with seed ${seed}`, "bold")} (predictions: the search runs nothing)`],
    ...renderFullNodes(fullNodes, layout),
    ...(tuning ? [renderTuning(tuning, layout)] : []),
    ...renderSmallWorkloads(result, layout),
    ...(isFull ? [] : [[paint("--full prints every formula, breakdown and counterexample.", "dim")]]),
    ...(written ? [[paint(describeWriting(written))]] : []),
    ...(sampledRun ? [renderSampledRun(sampledRun, paint)] : []),
  ];
  const text = `${sections.map((lines) => lines.join("\n")).join("\n\n")}\n`;
  if (!run) return text;
  const verdicts = run.confirmations.map((confirmation) => `${renderConfirmation(confirmation, paint)}\n`);
  return `${text}\n${paint("On a real node", "bold")}\n${renderRun(run, paint)}\n${verdicts.join("")}`;
}

function describeWriting({ formula, file, next }: NonNullable<HuntResult["written"]>): string {
  if (file === null) return `Wrote nothing: the search found no inversion to write for ${formula}.`;
  return `Wrote the smallest inversion found for ${formula} to ${file}. To run it: ${next}`;
}

function renderConfirmation({ formula, confirmed, reason }: Confirmation, paint: Paint): string {
  if (confirmed) return paint(`Confirmed for ${formula}: ${reason}`, "bold");
  return paint(`Not confirmed for ${formula}: ${reason}`, "bold", confirmed === null ? "yellow" : "red");
}
