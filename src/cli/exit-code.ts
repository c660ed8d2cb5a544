import type { AuditResult } from "../analysis/audit/audit-result.ts";
import type { Confirmation } from "../analysis/hunt/hunt-result.ts";
import type { BaselineChange, LostVerdict } from "../verdict/baseline.ts";
import type { CellResult, RunResult } from "../verdict/result.ts";

export const EXIT = { ok: 0, violated: 1, badInput: 2, inconclusive: 3, machine: 4 } as const;

export function exitCodeOf(results: readonly CellResult[]): number {
  if (results.some(({ verdict, disagreements }) => verdict === "violated" || disagreements.length > 0))
    return EXIT.violated;
  const verdicts = new Set(results.map(({ verdict }) => verdict));
  return verdicts.has("held") && !verdicts.has("inconclusive") ? EXIT.ok : EXIT.inconclusive;
}

/** A violation that the baseline lists is expected. A cell with no verdict fails the run only if the baseline has a verdict for it. */
export function exitCodeAgainstBaseline(
  { results, missingShards }: RunResult,
  changes: readonly BaselineChange[],
  lostVerdicts: readonly LostVerdict[],
): number {
  if (changes.length > 0 || results.some(({ disagreements }) => disagreements.length > 0)) return EXIT.violated;
  const isIncomplete = missingShards.length > 0 || results.some(({ lacksTrials }) => lacksTrials);
  return isIncomplete || lostVerdicts.some(({ isUnsupported }) => !isUnsupported) ? EXIT.inconclusive : EXIT.ok;
}

export function exitCodeOfConfirmations(confirmations: readonly Confirmation[]): number {
  if (confirmations.some(({ confirmed }) => confirmed === false)) return EXIT.violated;
  return confirmations.some(({ confirmed }) => confirmed === null) ? EXIT.inconclusive : EXIT.ok;
}

/** Only the first formula counts. With a baseline, only findings that the baseline lacks count. */
export function exitCodeOfAudit({ formulas: [first], findings, regressions, unjudged, nodes }: AuditResult): number {
  if (regressions.length > 0) return EXIT.violated;
  if (findings.some(({ formula, isNew = true, confirmed }) => formula === first && (isNew || confirmed === false)))
    return EXIT.violated;
  const isIncomplete =
    unjudged.some(({ formula, isLost = true }) => formula === first && isLost) ||
    nodes.some(({ mistakes }) => mistakes.length > 0);
  return isIncomplete ? EXIT.inconclusive : EXIT.ok;
}
