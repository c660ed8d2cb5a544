import { roundDown } from "../../util/numbers.ts";
import { KiB, MiB } from "../../util/quantity.ts";
import type { SweptAxis } from "./sweep-result.ts";

type Span = Pick<SweptAxis, "from" | "to" | "scale">;

const SMALLEST_GEOMETRIC_RATIO = 10;

export function scaleOfSizes(from: number, to: number): SweptAxis["scale"] {
  return to >= SMALLEST_GEOMETRIC_RATIO * (from || MiB) ? "geometric" : "linear";
}

/** The value at this share of the span. A geometric span cannot start at 0, so such a span continues from 1Mi. */
export function valueAlong({ from, to, scale }: Span, share: number): number {
  if (share <= 0 || share >= 1) return share <= 0 ? from : to;
  const start = from || MiB;
  return scale === "linear" ? from + share * (to - from) : start * (to / start) ** share;
}

/** The inverse of `valueAlong`. */
export function shareAlong({ from, to, scale }: Span, value: number): number {
  const start = from || MiB;
  return scale === "linear"
    ? (value - from) / (to - from)
    : Math.max(0, Math.log(value / start) / Math.log(to / start));
}

/**
 * At most `count` whole values, including both ends. They are rounded to whole Mi or Ki if the steps are at least that
 * large.
 */
export function stepValues(span: Span, count: number): number[] {
  const { from, to } = span;
  if (to - from < count) return Array.from({ length: to - from + 1 }, (_, index) => from + index);
  const exact = Array.from({ length: count }, (_, index) => valueAlong(span, index / (count - 1)));
  const rounded = exact.map((value, index) => {
    const gap = value - (exact[index - 1] ?? value);
    return value === to ? to : roundDown(Math.round(value), [MiB, KiB].find((unit) => unit <= gap) ?? 1);
  });
  return [...new Set(rounded)].sort((a, b) => a - b);
}
