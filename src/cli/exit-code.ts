import type { BaselineChange } from "../report/report-input.ts";
import type { CellResult, RunResult } from "../verdict/result.ts";

export const EXIT = { ok: 0, violated: 1, badInput: 2, inconclusive: 3, machine: 4 } as const;

export function exitCodeOf(results: readonly CellResult[]): number {
  if (results.some(({ verdict, disagreements }) => verdict === "violated" || disagreements.length > 0))
    return EXIT.violated;
  const verdicts = new Set(results.map(({ verdict }) => verdict));
  return verdicts.has("held") && !verdicts.has("inconclusive") ? EXIT.ok : EXIT.inconclusive;
}

/** Known inversions are expected, and cells that are skipped or too close to call never fail a night. */
export function exitCodeAgainstBaseline(
  { results, missingShards }: RunResult,
  changes: readonly BaselineChange[],
): number {
  if (changes.length > 0 || results.some(({ disagreements }) => disagreements.length > 0)) return EXIT.violated;
  return missingShards.length > 0 || results.some(({ lacksTrials }) => lacksTrials) ? EXIT.inconclusive : EXIT.ok;
}
