import type {
  FormulaSweep,
  ObservedSide,
  Outcome,
  Point,
  Range,
  SweepResult,
  SweptAxis,
  SweptFlip,
} from "../../analysis/sweep/sweep-result.ts";
import { wasTried } from "../../analysis/sweep/sweep-result.ts";
import { describeSoftware } from "../../plan/node-config.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { plural } from "../../util/text.ts";
import type { Table } from "../document/document.ts";
import { groupDigits } from "../text.ts";

type Span = Pick<Range, "from" | "to">;

export const OUTCOMES: readonly Outcome[] = ["held", "violated", "inconclusive", "impossible"];

export function formatValue({ unit }: SweptAxis, value: number): string {
  return unit === "bytes" ? formatBytes(value) : String(value);
}

/** Not rounded, so that a user can pass the value to another command. */
function formatExactly(axis: SweptAxis, value: number): string {
  if (axis.unit !== "bytes") return String(value);
  return value % MiB === 0 ? `${value / MiB}Mi` : `${value} bytes`;
}

export function describeSubject(result: SweepResult): string {
  const { workload, nodeMemoryBytes, axes } = result;
  const software = describeSoftware(result);
  const node = nodeMemoryBytes === undefined ? "" : ` on a ${formatBytes(nodeMemoryBytes)} node`;
  return `${workload}${node}${software && ` with ${software}`}, by ${axes.map(({ parameter }) => parameter).join(" and ")}`;
}

export function describeScan({ rule, scanned }: SweepResult): string {
  return `Predicted at ${groupDigits(scanned)} points for each formula, by the rule that ${rule}. A flip is where the verdict changes between held and violated.`;
}

export function describeAxis({ parameter, scale }: SweptAxis): string {
  return scale === "geometric" ? `${parameter} (log scale)` : parameter;
}

export function axisOf({ axes }: SweepResult, { parameter }: { parameter: string }): SweptAxis {
  return axes.find((axis) => axis.parameter === parameter) as SweptAxis;
}

function describeRange(axis: SweptAxis, { from, to }: Span): string {
  const [start, end] = [formatValue(axis, from), formatValue(axis, to)];
  if (start !== end) return `${start} to ${end}`;
  return from === to ? start : `near ${start}`;
}

function describePoint({ axes }: SweepResult, point: Point): string {
  return axes
    .map((axis, index) => {
      const value = point[index] ?? 0;
      return axis.unit === "processes" ? plural(value, "process", "processes") : formatValue(axis, value);
    })
    .join(" and ");
}

export interface Explanation {
  verdict: Outcome;
  where: string;
  reason: string;
}

/** One for each range of a line, or for each outcome of a map. The reason is that of one example point. */
export function listExplanations(
  result: SweepResult,
  { ranges = [], examples = [], verdicts }: FormulaSweep,
): Explanation[] {
  const all = verdicts.flat();
  const at = (point: Point, reason: string): string => `at ${describePoint(result, point)}, ${reason}`;
  return [
    ...ranges.map((range) => {
      const where = describeRange(result.axes[0] as SweptAxis, range);
      const reason = where.includes(" to ") ? at([range.reasonAt], range.reason) : range.reason;
      return { verdict: range.verdict, where, reason };
    }),
    ...examples.map(({ point, verdict, reason }) => ({
      verdict,
      where: plural(all.filter((one) => one === verdict).length, "point"),
      reason: at(point, reason),
    })),
  ];
}

/** A map's points, as a row of ranges for each value of the second axis. Neighbouring rows that are alike are merged. */
export function rangesOfMap(across: SweptAxis, up: SweptAxis, { verdicts }: FormulaSweep): Table {
  const outcomes = OUTCOMES.filter((outcome) => verdicts.some((row) => row.includes(outcome)));
  const describeRow = (row: readonly Outcome[]): string[] => {
    const ranges = listRuns(row, across, String);
    return outcomes.map((outcome) =>
      ranges.flatMap((range) => (range.item === outcome ? describeRange(across, range) : [])).join(", "),
    );
  };
  return {
    columns: [up.parameter, ...outcomes].map((title) => ({
      title,
    })),
    rows: listRuns(verdicts.map(describeRow), up, JSON.stringify).map((run) => ({
      cells: [describeRange(up, run), ...run.item],
    })),
  };
}

/** `items` has an entry for each value of the axis. */
function listRuns<Item>(
  items: readonly Item[],
  { values }: SweptAxis,
  keyOf: (item: Item) => string,
): (Span & { item: Item })[] {
  const keys = items.map((item) => keyOf(item));
  const starts = [...items.entries()].filter(([index]) => keys[index] !== keys[index - 1]);
  return starts.map(([index, item], order) => ({
    item,
    from: values[index] ?? 0,
    to: values[(starts[order + 1]?.[0] ?? items.length) - 1] ?? 0,
  }));
}

export function describeFlip(result: SweepResult, flip: SweptFlip): string {
  const { below, above, at } = flip;
  const [upTo, from] = [below, above].map(({ value }) => formatValue(axisOf(result, flip), value));
  const where = at ? ` in ${flip.parameter}, with ${at.parameter} at ${formatValue(axisOf(result, at), at.value)}` : "";
  return `${below.verdict} up to ${upTo}, ${above.verdict} ${upTo === from ? "above that" : `from ${from}`}${where}`;
}

export function describeFlipCount({ flips, axes }: SweepResult, formula: string): string {
  const count = flips.filter((flip) => flip.formula === formula).length;
  if (count === 0) return "no flip found";
  return `${plural(count, "flip")}${axes.length > 1 ? " along the rows and columns" : ""}`;
}

export function describeStatus({ confirmed }: SweptFlip): string {
  if (confirmed === null) return "Not confirmed";
  return confirmed ? "Confirmed" : "REFUTED";
}

export function describeObservations(result: SweepResult, flip: SweptFlip): string[] {
  const describe = ({ value, verdict, victims }: ObservedSide): string =>
    `Observed at ${formatExactly(axisOf(result, flip), value)}: ${verdict}${victims.length > 0 ? `; the victim was ${victims.join(" and ")}` : ""}`;
  return flip.observed ? [flip.observed.below, flip.observed.above].map(describe) : [];
}

export function describeConfirmations({ flips }: SweepResult): string {
  const tried = flips.filter(wasTried);
  if (tried.length === 0)
    return `Nothing was run.${flips.length > 0 ? " To check the flips on a real kernel, add --confirm." : ""}`;
  const confirmedCount = tried.filter(({ confirmed }) => confirmed).length;
  const which =
    tried.length < flips.length
      ? `${tried.length} of the ${flips.length} flips, evenly spread`
      : plural(tried.length, "flip");
  return `Tried ${which}, and confirmed ${confirmedCount}. Everything else is a prediction.`;
}
