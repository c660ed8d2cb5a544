import { type Decided, isDecided, type Outcome, type Range } from "./sweep-result.ts";

export interface DecidedRange extends Range {
  verdict: Decided;
}

export interface Sample {
  value: number;
  verdict: Outcome;
}

/** Between two samples that differ, both halves are searched, so whatever else lies between them is found too. */
export function findRanges(samples: readonly Sample[], verdictAt: (value: number) => Outcome): Range[] {
  const ranges: Range[] = [];
  const extendTo = (next: Sample): void => {
    const last = ranges.at(-1);
    if (last?.verdict === next.verdict) {
      last.to = next.value;
    } else if (!last || next.value - last.to <= 1) {
      ranges.push({ from: next.value, to: next.value, verdict: next.verdict });
    } else {
      const value = last.to + Math.floor((next.value - last.to) / 2);
      extendTo({ value, verdict: verdictAt(value) });
      extendTo(next);
    }
  };
  for (const sample of samples) extendTo(sample);
  return ranges;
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
