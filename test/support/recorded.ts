import { packagePath } from "../../src/host/paths.ts";
import { RunFolder } from "../../src/report/run-folder.ts";

/** A real run of the default workload on `vm`: two trials under `legacy` and two under `proposed`. */
export const RECORDED_RUN = packagePath("test/fixtures/run-format-1");

export async function recordedTrial(formula, directory = RECORDED_RUN) {
  const folder = await RunFolder.open(directory);
  const plan = folder.header.cells.find((cell) => cell.formula === formula);
  const [{ evidence }] = await folder.readTrials(plan);
  return { plan, evidence };
}

/** Fails rather than leave a test with an edit that changed nothing. */
export function editLog(evidence, pattern, replacement) {
  const kernelLog = evidence.kernelLog.replace(pattern, replacement);
  if (kernelLog === evidence.kernelLog) throw new Error(`${pattern} is not in the log`);
  return { ...evidence, kernelLog };
}
