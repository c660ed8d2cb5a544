import type { TimedTrial } from "./time-oomlab.ts";

/** Prints the median of the samples, and their range. */
export function showFigure(label: string, unit: string, samples: readonly number[]): void {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (index: number): number => sorted.at(index) ?? Number.NaN;
  const middle = (sorted.length - 1) / 2;
  const median = (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2;
  const range = `${at(0).toFixed(2)} to ${at(-1).toFixed(2)}`;
  console.log(`${label.padEnd(52)}${median.toFixed(2).padStart(8)} ${unit.padEnd(8)} ${range}`);
}

/** The time of a trial means little unless it counted. */
export function showValidity(trials: readonly TimedTrial[]): void {
  const results = trials.map(({ result }) => result);
  const validCount = results.filter(({ valid }) => valid).length;
  const surpriseCount = results.filter(({ disagreements }) => disagreements.length > 0).length;
  const bootCount = new Set(results.map(({ node }) => node.bootId)).size;
  console.log(`Valid: ${validCount} of ${results.length}. Against the model: ${surpriseCount}. Boots: ${bootCount}`);
}
