import type { CellResult } from "../verdict/result.ts";

export const EXIT = { ok: 0, violated: 1, badInput: 2, inconclusive: 3, machine: 4 } as const;

export function exitCodeOf(results: readonly CellResult[]): number {
  if (results.some(({ verdict, disagreements }) => verdict === "violated" || disagreements.length > 0))
    return EXIT.violated;
  const verdicts = new Set(results.map(({ verdict }) => verdict));
  return verdicts.has("held") && !verdicts.has("inconclusive") ? EXIT.ok : EXIT.inconclusive;
}
