import { sum } from "../../../util/numbers.ts";

export interface Estimate {
  mean: number;
  /** The 95% interval. Null for a census, and for too few runaways. */
  interval: [low: number, high: number] | null;
}

const Z_OF_95_PERCENT = 1.96;
/** With fewer values than this, the mean of such skewed values is far from normally distributed. */
const FEWEST_FOR_NORMAL = 30;

export function meanOf(values: readonly number[]): number {
  return sum(values) / values.length;
}

export function census(values: readonly number[]): Estimate {
  return { mean: meanOf(values), interval: null };
}

/** Estimates the mean of independent values, by the normal approximation. */
export function estimateMean(values: readonly number[]): Estimate {
  const { length } = values;
  if (length < FEWEST_FOR_NORMAL) return census(values);
  const mean = meanOf(values);
  const variance = values.reduce((total, value) => total + (value - mean) ** 2, 0) / (length - 1);
  const margin = Z_OF_95_PERCENT * Math.sqrt(variance / length);
  return { mean, interval: [mean - margin, mean + margin] };
}

/** Estimates the mean of values that are 0 or 1. Wilson's interval has a width even if all values are equal. */
export function estimateShare(values: readonly number[]): Estimate {
  const mean = meanOf(values);
  const weight = Z_OF_95_PERCENT ** 2 / values.length;
  const centre = (mean + weight / 2) / (1 + weight);
  const margin = Math.sqrt(weight * mean * (1 - mean) + weight ** 2 / 4) / (1 + weight);
  return { mean, interval: [mean === 0 ? 0 : centre - margin, mean === 1 ? 1 : centre + margin] };
}

/**
 * Estimates the mean of counts. If all are 0, the interval bounds how often a count could be above 0, since it would
 * otherwise have no width.
 */
export function estimateCount(values: readonly number[]): Estimate {
  const { mean, interval } = estimateMean(values);
  if (!interval) return { mean, interval };
  return mean === 0 ? estimateShare(values) : { mean, interval: [Math.max(0, interval[0]), interval[1]] };
}
