import { describeSoftware } from "../plan/node-config.ts";
import type { FormulaPrediction, Prediction } from "../plan/prediction/prediction.ts";
import { formatBytes } from "../util/quantity.ts";
import { type Column, formatTable, groupDigits, type Paint, VERDICT_STYLES } from "./text.ts";

const LONGEST_ORDER_SHOWN = 8;
const TITLE_LINES = 2;

export function renderPrediction(prediction: Prediction, paint: Paint): string {
  const { workload, nodeMemoryBytes, predictions, evictionOrder, rule, misfit } = prediction;
  const software = describeSoftware(prediction);
  const table = containerTable(predictions);
  const labelWidth = predictions.reduce((width, { formula }) => Math.max(width, formula.length), "kubelet".length) + 2;
  const labelled = (label: string, text: string): string => `  ${paint(label.padEnd(labelWidth), "dim")}${text}`;
  const disagreeing = predictions.filter(({ killersDisagree }) => killersDisagree);
  return [
    `${paint(`${workload} on a ${formatBytes(nodeMemoryBytes)} node${software && ` with ${software}`}`, "bold")} (a prediction: nothing was run)`,
    "",
    ...table.map((line, index) => `  ${index < TITLE_LINES ? paint(line, "dim") : line}`),
    "",
    "Who would go first:",
    ...predictions.map(({ formula, killOrder }) => labelled(formula, paint(`the kernel kills ${shorten(killOrder)}`))),
    labelled("kubelet", paint(`evicts ${shorten(evictionOrder) || "nobody"}, under any formula`)),
    ...disagreeing.map(({ formula, victims }) =>
      paint(
        `  The two killers disagree under ${formula}: the kernel starts with ${victims[0]}, the kubelet with pod ${evictionOrder[0]}.`,
        "yellow",
      ),
    ),
    "",
    paint(`Predicted verdicts, by the rule that ${rule}:`),
    ...predictions.map(({ formula, verdict, reason }) =>
      labelled(formula, `${paint(verdict, VERDICT_STYLES[verdict])}: ${paint(reason)}`),
    ),
    ...(misfit ? ["", paint(`This could not happen as stated: ${misfit}.`, "yellow")] : []),
    "",
  ].join("\n");
}

function containerTable(predictions: readonly FormulaPrediction[]): string[] {
  const numeric = (title: string): Column => ({ title, alignRight: true });
  const columns = [
    { title: "" },
    { title: "" },
    ...["", "", ""].map(numeric),
    ...predictions.flatMap(({ formula }) => [formula, ""].map(numeric)),
  ];
  const titles = [
    "container",
    "class",
    "request",
    "limit",
    "usage",
    ...predictions.flatMap(() => ["oom_score_adj", "badness"]),
  ];
  const rows = (predictions[0]?.containers ?? []).map(
    ({ id, qos, requestBytes, limitBytes, usageBytes, usageAssumed }, index) => [
      id,
      qos,
      ...[requestBytes, limitBytes].map((bytes) => (bytes ? formatBytes(bytes) : "none")),
      `${formatBytes(usageBytes)}${usageAssumed ? " (assumed)" : ""}`,
      ...predictions.flatMap(({ containers }) => [
        String(containers[index]?.oomScoreAdj),
        groupDigits(containers[index]?.points ?? 0),
      ]),
    ],
  );
  return formatTable(columns, [titles, ...rows]);
}

function shorten(order: readonly string[]): string {
  const hidden = order.length - LONGEST_ORDER_SHOWN;
  return order.slice(0, LONGEST_ORDER_SHOWN).join(", ") + (hidden > 0 ? ` and ${hidden} more` : "");
}
