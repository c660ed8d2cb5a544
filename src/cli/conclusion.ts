import { nameCell } from "../plan/cell-key.ts";
import type { FinishedRun } from "../report/finish-run.ts";
import { describeChange } from "../report/summary/overview.ts";
import { renderRun } from "../report/terminal.ts";
import type { BaselineOptions } from "../run/against-baseline.ts";
import { EXIT, exitCodeAgainstBaseline, exitCodeOf } from "./exit-code.ts";
import { type OutputOptions, print, say } from "./output.ts";
/** Prints the run and what became of the baseline, and returns the exit code. */
export function conclude({ result, baselineEdits }: FinishedRun, options: BaselineOptions & OutputOptions): number {
  const { results, missingShards, changes, lostVerdicts = [] } = result;
  // Once the baseline is updated, that nothing differs from it is no news.
  print(result, (_, paint) => renderRun(baselineEdits ? { ...result, changes: undefined } : result, paint), options);
  if (!changes) {
    const code = exitCodeOf(results);
    return code === EXIT.ok && missingShards.length > 0 ? EXIT.inconclusive : code;
  }
  if (!options.updateBaseline) return exitCodeAgainstBaseline(result, changes, lostVerdicts);
  if (baselineEdits) {
    say(`Wrote ${options.baseline}${baselineEdits.length > 0 ? ":" : ", with no change."}`);
    for (const edit of baselineEdits) say(`  ${nameCell(edit)} ${describeChange(edit)}`);
  } else {
    say(`Left ${options.baseline} as it was: the run is incomplete, or disagrees with the model.`);
  }
  return exitCodeAgainstBaseline(result, [], lostVerdicts);
}
