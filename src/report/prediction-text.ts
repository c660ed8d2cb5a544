import wrapAnsi from "wrap-ansi";
import { describeSoftware } from "../plan/node-config.ts";
import type { Prediction } from "../plan/prediction/prediction.ts";
import { highest } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { type Layout, renderContainers } from "./prediction-tables.ts";
import { type Paint, VERDICT_STYLES } from "./text.ts";
import { describeRace } from "./timeline.ts";

const INDENT = "  ";
const MOST_NEXT_SHOWN = 3;

export function renderPrediction(prediction: Prediction, layout: Layout, paint: Paint): string {
  const { workload, nodeMemoryBytes, predictions, evictionOrder, rule, misfit } = prediction;
  const software = describeSoftware(prediction);
  const hanging = (start: string, indent: number, text: string): string =>
    start +
    wrapAnsi(text, Math.max(layout.width - indent, layout.width / 2), { hard: true }).replaceAll(
      "\n",
      `\n${" ".repeat(indent)}`,
    );
  const labelWidth = highest(["kubelet", ...predictions.map(({ formula }) => formula)].map(({ length }) => length)) + 2;
  const labelled = (label: string, text: string): string =>
    hanging(INDENT + paint(label.padEnd(labelWidth), "dim"), INDENT.length + labelWidth, text);
  const paragraph = (text: string, indent = ""): string => hanging(indent, indent.length, text);
  const inOrder = (order: readonly string[]): string => paint(describeOrder(order, layout.isFull));
  const title = `${workload} on a ${formatBytes(nodeMemoryBytes)} node${software && ` with ${software}`}`;
  const tables = renderContainers(predictions, { ...layout, width: layout.width - INDENT.length }, paint);
  return [
    paragraph(`${paint(title, "bold")} (a prediction: nothing was run)`),
    "",
    ...tables.map((line) => line && INDENT + line),
    "",
    ...(prediction.race === undefined ? [] : [paragraph(describeRace(prediction.race)), ""]),
    "Who would go first:",
    ...predictions.map(({ formula, killOrder }) => labelled(formula, `the kernel kills ${inOrder(killOrder)}`)),
    labelled("kubelet", `under any formula, evicts ${inOrder(evictionOrder)}`),
    ...predictions
      .filter(({ killersDisagree }) => killersDisagree)
      .map(({ formula, victims }) => {
        const text = `The two killers disagree under ${formula}: the kernel starts with ${victims[0]}, the kubelet with pod ${evictionOrder[0]}.`;
        return paragraph(paint(text, "yellow"), INDENT);
      }),
    "",
    paragraph(paint(`Predicted verdicts, by the rule that ${rule}:`)),
    ...predictions.map(({ formula, verdict, reason }) =>
      labelled(formula, `${paint(verdict, VERDICT_STYLES[verdict])}: ${paint(reason)}`),
    ),
    ...(predictions.some(({ advice }) => advice) ? ["", "What to change:"] : []),
    ...predictions.flatMap(({ formula, advice }) => (advice ? labelled(formula, paint(advice)) : [])),
    ...(misfit ? ["", paragraph(paint(`This could not happen as stated: ${misfit}.`, "yellow"))] : []),
    "",
  ].join("\n");
}

/** The others die only if memory runs out again. */
function describeOrder([first = "nobody", ...later]: readonly string[], isFull: boolean): string {
  const next = isFull ? later : later.slice(0, MOST_NEXT_SHOWN);
  return next.length > 0 ? `${first}; next in line ${next.length > 1 ? "are" : "is"} ${next.join(", ")}` : first;
}
