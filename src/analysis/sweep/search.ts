import type { Workload } from "../../workload/workload.ts";
import type { Axis } from "./axis.ts";
import type { FormulaModel } from "./model.ts";
import { stepValues } from "./steps.ts";
import {
  type Decided,
  type FormulaSweep,
  isDecided,
  type Outcome,
  type Point,
  type Range,
  type SweptFlip,
} from "./sweep-result.ts";

/** The values of one axis, while the other axis stays at one value. */
interface Line {
  axis: Axis;
  at?: SweptFlip["at"];
  pointAt(value: number): Point;
}

/** A flip, with the whole range of each of its sides. */
export interface FoundFlip extends Line {
  model: FormulaModel;
  below: DecidedRange;
  above: DecidedRange;
}

export interface FormulaSearch {
  map: FormulaSweep;
  flips: FoundFlip[];
  scanned: number;
}

const SCANNED_PODS = 100_000;
const MOST_SCANNED = 10_000;
/** This is enough to scan every possible process count. */
const FEWEST_SCANNED = 1000;

export function searchLine(model: FormulaModel, axis: Axis, { pods, pressure }: Workload): FormulaSearch {
  const line: Line = { axis, pointAt: (value) => [value] };
  // A live point plays out every death under both killers, which takes much longer than ranking one kill.
  const affordable = pressure === "live" ? 0 : Math.floor(SCANNED_PODS / pods.length);
  const count = Math.max(FEWEST_SCANNED, Math.min(affordable, MOST_SCANNED));
  const values = [...new Set([...axis.values, ...stepValues(axis, count)])].sort((a, b) => a - b);
  const verdicts = values.map((value) => model.outcomeAt([value]).verdict);
  const ranges = rangesOn(model, line, values, verdicts);
  const explained = ranges.map((range) => {
    const within = values.filter((value) => value >= range.from && value <= range.to);
    const reasonAt = middleOf(within) ?? range.from;
    return { ...range, reason: model.reasonAt([reasonAt]), reasonAt };
  });
  return {
    map: { ...predictGrid(model, [axis.values.map(line.pointAt)]), ranges: explained },
    flips: flipsOn(model, line, ranges),
    scanned: values.length,
  };
}

/** Along the rows and then the columns, since a border may run parallel to either. */
export function searchMap(model: FormulaModel, across: Axis, up: Axis): FormulaSearch {
  const points = up.values.map((y) => across.values.map((x) => [x, y]));
  const grid = predictGrid(model, points);
  // A border that is parallel to an axis is at the same value as on the previous line, so those values are tried first.
  let edges: number[] = [];
  const search = (line: Line, verdicts: readonly Outcome[]): FoundFlip[] => {
    const ranges = rangesOn(model, line, line.axis.values, verdicts, edges);
    edges = ranges.flatMap(({ from, to }) => [from, to]);
    return flipsOn(model, line, ranges);
  };
  const inRows = up.values.flatMap((y, row) =>
    search(
      { axis: across, at: { parameter: up.parameter, value: y }, pointAt: (x) => [x, y] },
      grid.verdicts[row] ?? [],
    ),
  );
  const inColumns = across.values.flatMap((x, column) =>
    search(
      { axis: up, at: { parameter: across.parameter, value: x }, pointAt: (y) => [x, y] },
      grid.verdicts.flatMap((row) => row[column] ?? []),
    ),
  );
  const [allPoints, allVerdicts] = [points.flat(), grid.verdicts.flat()];
  const examples = [...new Set(allVerdicts)].sort().map((verdict) => {
    const point = middleOf(allPoints.filter((_, index) => allVerdicts[index] === verdict)) ?? [];
    return { point, verdict, reason: model.reasonAt(point) };
  });
  return { map: { ...grid, examples }, flips: [...inRows, ...inColumns], scanned: allPoints.length };
}

export function describeFlip({ model, axis, at, below, above }: FoundFlip): SweptFlip {
  return {
    formula: model.formula.name,
    parameter: axis.parameter,
    ...(at && { at }),
    below: { value: below.to, verdict: below.verdict },
    above: { value: above.from, verdict: above.verdict },
    confirmed: null,
  };
}

function predictGrid({ formula, outcomeAt }: FormulaModel, points: readonly Point[][]): FormulaSweep {
  const outcomes = points.map((row) => row.map(outcomeAt));
  return {
    formula: formula.name,
    verdicts: outcomes.map((row) => row.map(({ verdict }) => verdict)),
    whyImpossible: outcomes.map((row) => row.map(({ whyImpossible }) => whyImpossible ?? null)),
  };
}

function rangesOn(
  { outcomeAt, whyRuledOut }: FormulaModel,
  { pointAt }: Line,
  values: readonly number[],
  verdicts: readonly Outcome[],
  guesses?: readonly number[],
): Range[] {
  return findRanges(
    verdicts.map((verdict, index) => ({ value: values[index] ?? 0, verdict })),
    {
      verdictAt: (value) => outcomeAt(pointAt(value)).verdict,
      isRuledOut: (value) => whyRuledOut(pointAt(value)) !== undefined,
    },
    guesses,
  );
}

function flipsOn(model: FormulaModel, line: Line, ranges: readonly Range[]): FoundFlip[] {
  return findOppositeRanges(ranges).map(([below, above]) => ({ ...line, model, below, above }));
}

function middleOf<Item>(items: readonly Item[]): Item | undefined {
  return items[Math.floor(items.length / 2)];
}

interface DecidedRange extends Range {
  verdict: Decided;
}

interface Sample {
  value: number;
  verdict: Outcome;
}

interface LineModel {
  verdictAt(value: number): Outcome;
  /** A cheaper test than the verdict. If it returns false, the verdict may still be `impossible`. */
  isRuledOut(value: number): boolean;
}

/**
 * Bisects between each two samples that differ. Both halves are searched, so any further change between them is found
 * too. `guesses` are tried before the midpoint.
 */
function findRanges(samples: readonly Sample[], model: LineModel, guesses: readonly number[] = []): Range[] {
  const ranges: Range[] = [];
  const extendTo = (next: Sample): void => {
    const last = ranges.at(-1);
    if (last?.verdict === next.verdict) {
      last.to = next.value;
    } else if (!last || next.value - last.to <= 1) {
      ranges.push({ from: next.value, to: next.value, verdict: next.verdict });
    } else {
      const isBetween = (one: number): boolean => one > last.to && one < next.value;
      const value =
        guesses.find(isBetween) ??
        findEdgeOfPossible(last.to, next.value, model).find(isBetween) ??
        halfway(last.to, next.value);
      extendTo({ value, verdict: model.verdictAt(value) });
      extendTo(next);
    }
  };
  for (const sample of samples) extendTo(sample);
  return ranges;
}

/** If exactly one of `low` and `high` is ruled out, finds the two neighbouring values between which that changes. */
function findEdgeOfPossible(low: number, high: number, { isRuledOut }: LineModel): number[] {
  const isLowRuledOut = isRuledOut(low);
  if (isLowRuledOut === isRuledOut(high)) return [];
  let [below, above] = [low, high];
  while (above - below > 1) {
    const middle = halfway(below, above);
    if (isRuledOut(middle) === isLowRuledOut) below = middle;
    else above = middle;
  }
  return [below, above];
}

function halfway(low: number, high: number): number {
  return low + Math.floor((high - low) / 2);
}

/** Ranges of opposite verdicts with nothing but inconclusive values between them. */
function findOppositeRanges(ranges: readonly Range[]): [below: DecidedRange, above: DecidedRange][] {
  const conclusive = ranges.filter(({ verdict }) => verdict !== "inconclusive");
  return conclusive.flatMap((above, index) => {
    const below = conclusive[index - 1];
    return hasVerdict(below) && hasVerdict(above) && below.verdict !== above.verdict ? [[below, above]] : [];
  });
}

function hasVerdict(range: Range | undefined): range is DecidedRange {
  return isDecided(range?.verdict);
}
