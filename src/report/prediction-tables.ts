import type { FormulaPrediction, PredictedContainer } from "../plan/prediction/prediction.ts";
import { highest } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import type { Table } from "./document/document.ts";
import { fitTable } from "./document/to-terminal.ts";
import { type Column, formatTable, groupDigits, MOST_ROWS_SHOWN, type Paint } from "./text.ts";

/** How much of a prediction to print. */
export interface Layout {
  width: number;
  isFull: boolean;
}

const TOP_COUNT = 8;

const numeric = (title: string): Column => ({ title, alignRight: true });
const sizeOrNone = (bytes: number | null): string => (bytes ? formatBytes(bytes) : "none");
const usageOf = ({ usageBytes, usageAssumed }: PredictedContainer): string =>
  `${formatBytes(usageBytes)}${usageAssumed ? " (assumed)" : ""}`;
const widthOf = (lines: readonly string[]): number => highest(lines.map(({ length }) => length));

/** One table with the formulas side by side where that fits, and else the top of each formula's kill order. */
export function renderContainers(predictions: readonly FormulaPrediction[], layout: Layout, paint: Paint): string[] {
  const containers = predictions[0]?.containers ?? [];
  const together = containers.length <= MOST_ROWS_SHOWN ? sideBySide(predictions) : [];
  if (together.length > 0 && widthOf(together) <= layout.width)
    return together.map((line, index) => (index < 2 ? paint(line, "dim") : line));

  const count = layout.isFull || containers.length <= MOST_ROWS_SHOWN ? containers.length : TOP_COUNT;
  const tables = predictions.flatMap((prediction) => [
    paint(`Kill order under ${prediction.formula}:`),
    ...fitTable(killOrderTable(prediction, count), layout.width, paint),
    "",
  ]);
  const rest = `These are the first ${count} of ${containers.length} containers. --full lists them all.`;
  return count < containers.length ? [...tables, paint(rest, "dim")] : tables.slice(0, -1);
}

function sideBySide(predictions: readonly FormulaPrediction[]): string[] {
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
  const rows = (predictions[0]?.containers ?? []).map((container, index) => [
    container.id,
    container.qos,
    ...[container.requestBytes, container.limitBytes].map(sizeOrNone),
    usageOf(container),
    ...predictions.flatMap(({ containers }) => [
      String(containers[index]?.oomScoreAdj),
      groupDigits(containers[index]?.points ?? 0),
    ]),
  ]);
  return formatTable(columns, [titles, ...rows]);
}

function killOrderTable({ containers }: FormulaPrediction, count: number): Table {
  const shown = containers.toSorted((a, b) => b.points - a.points).slice(0, count);
  const all: [Column, (container: PredictedContainer) => string][] = [
    [{ title: "namespace", shortens: 0.5 }, ({ namespace = "" }) => namespace],
    [{ title: "container", shortens: 1 }, ({ id }) => id],
    [{ title: "class", isOptional: true }, ({ qos }) => qos],
    [numeric("request"), ({ requestBytes }) => sizeOrNone(requestBytes)],
    [{ ...numeric("limit"), isOptional: true }, ({ limitBytes }) => sizeOrNone(limitBytes)],
    [numeric("usage"), usageOf],
    [numeric("processes"), ({ processes, processesAssumed }) => `${processes}${processesAssumed ? "?" : ""}`],
    [numeric("adj"), ({ oomScoreAdj }) => String(oomScoreAdj)],
    [{ ...numeric("badness"), isOptional: true }, ({ points }) => groupDigits(points)],
  ];
  const kept = all.filter(([, cellOf]) => shown.some(cellOf));
  return {
    columns: kept.map(([column]) => column),
    rows: shown.map((one) => ({ cells: kept.map(([, cellOf]) => cellOf(one)) })),
  };
}
