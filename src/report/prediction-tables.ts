import type { FormulaPrediction, PredictedContainer } from "../plan/prediction/prediction.ts";
import { highest } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { type Column, formatTable, groupDigits, MOST_ROWS_SHOWN, type Paint } from "./text.ts";

/** How much of a prediction to print. */
export interface Layout {
  width: number;
  isFull: boolean;
}

const TOP_COUNT = 8;
const SHORTEST_NAME = 24;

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
  const tables = predictions.flatMap((prediction) => {
    const [title = "", ...lines] = killOrderTable(prediction, count, layout.width);
    return [paint(`Kill order under ${prediction.formula}:`), paint(title, "dim"), ...lines, ""];
  });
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

/** Where it is too wide, it loses the columns that say least, and then the middles of long names. */
function killOrderTable({ containers }: FormulaPrediction, count: number, width: number): string[] {
  const shown = containers.toSorted((a, b) => b.points - a.points).slice(0, count);
  const tableWith = (omitted: readonly string[], longestName: number): string[] => {
    const all: [Column, (container: PredictedContainer) => string][] = [
      [{ title: "namespace" }, ({ namespace = "" }) => shorten(namespace, longestName / 2)],
      [{ title: "container" }, ({ id }) => shorten(id, longestName)],
      [{ title: "class" }, ({ qos }) => qos],
      [numeric("request"), ({ requestBytes }) => sizeOrNone(requestBytes)],
      [numeric("limit"), ({ limitBytes }) => sizeOrNone(limitBytes)],
      [numeric("usage"), usageOf],
      [numeric("processes"), ({ processes, processesAssumed }) => `${processes}${processesAssumed ? "?" : ""}`],
      [numeric("adj"), ({ oomScoreAdj }) => String(oomScoreAdj)],
      [numeric("badness"), ({ points }) => groupDigits(points)],
    ];
    const kept = all.filter(([{ title }, cellOf]) => !omitted.includes(title) && shown.some(cellOf));
    return formatTable(
      kept.map(([column]) => column),
      shown.map((one) => kept.map(([, cellOf]) => cellOf(one))),
    );
  };
  const optional = ["class", "limit", "badness"];
  for (let omittedCount = 0; omittedCount <= optional.length; omittedCount += 1) {
    const table = tableWith(optional.slice(0, omittedCount), Infinity);
    if (widthOf(table) <= width) return table;
  }
  let longestName = width;
  while (longestName > SHORTEST_NAME && widthOf(tableWith(optional, longestName)) > width) longestName -= 2;
  return tableWith(optional, longestName);
}

/** The end tells replicas and containers apart. */
function shorten(name: string, length: number): string {
  const half = Math.floor((length - 1) / 2);
  return name.length <= length ? name : `${name.slice(0, half)}…${name.slice(-half)}`;
}
