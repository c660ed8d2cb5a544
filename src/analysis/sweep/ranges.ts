import { type Decided, isDecided, type Outcome, type Range } from "./sweep-result.ts";

export interface DecidedRange extends Range {
  verdict: Decided;
}

export interface Sample {
  value: number;
  verdict: Outcome;
}

export interface LineModel {
  verdictAt(value: number): Outcome;
  /** Cheaper than the verdict, which may still be `impossible` where this is false. */
  isRuledOut(value: number): boolean;
}

/**
 * Between two samples that differ, both halves are searched, so what else the search meets there is narrowed too.
 * `guesses` are tried before a middle.
 */
export function findRanges(samples: readonly Sample[], model: LineModel, guesses: readonly number[] = []): Range[] {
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
        middleOf(last.to, next.value);
      extendTo({ value, verdict: model.verdictAt(value) });
      extendTo(next);
    }
  };
  for (const sample of samples) extendTo(sample);
  return ranges;
}

/** The neighbours of which only one is ruled out, if only one of the ends is. */
function findEdgeOfPossible(low: number, high: number, { isRuledOut }: LineModel): number[] {
  const isLowRuledOut = isRuledOut(low);
  if (isLowRuledOut === isRuledOut(high)) return [];
  let [below, above] = [low, high];
  while (above - below > 1) {
    const middle = middleOf(below, above);
    if (isRuledOut(middle) === isLowRuledOut) below = middle;
    else above = middle;
  }
  return [below, above];
}

function middleOf(low: number, high: number): number {
  return low + Math.floor((high - low) / 2);
}

/** Ranges of opposite verdicts with nothing but inconclusive values between them. */
export function findOppositeRanges(ranges: readonly Range[]): [below: DecidedRange, above: DecidedRange][] {
  const conclusive = ranges.filter(({ verdict }) => verdict !== "inconclusive");
  return conclusive.flatMap((above, index) => {
    const below = conclusive[index - 1];
    return hasVerdict(below) && hasVerdict(above) && below.verdict !== above.verdict ? [[below, above]] : [];
  });
}

function hasVerdict(range: Range | undefined): range is DecidedRange {
  return isDecided(range?.verdict);
}
