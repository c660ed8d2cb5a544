import { nameCell } from "../plan/cell-key.ts";
import type { FinishedRun } from "../report/finish-run.ts";
import { describeChange } from "../report/summary/overview.ts";
import { renderRun } from "../report/terminal.ts";
import type { BaselineOptions } from "../run/against-baseline.ts";
import { EXIT, exitCodeAgainstBaseline, exitCodeOf } from "./exit-code.ts";
import { type OutputOptions, print, say } from "./output.ts";
/** Prints the run and any edits to the baseline, and returns the exit code. */
export function conclude({ result, baselineEdits }: FinishedRun, options: BaselineOptions & OutputOptions): number {
  const { results, missingShards, changes, lostVerdicts = [] } = result;
  // After an update, the run equals the baseline. The edits are printed below, in place of the differences.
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
    say(`Did not update ${options.baseline}, because the run is incomplete or disagrees with the model.`);
  }
  return exitCodeAgainstBaseline(result, [], lostVerdicts);
}
