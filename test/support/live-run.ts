import { packagePath } from "../../src/host/paths.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { judgeFolders } from "../../src/run/judge-folders.ts";

/** A real run on `vm`: one trial of leak-outruns-eviction, and one of leak-evicted. */
const DIRECTORY = packagePath("test/fixtures/live-format-2");

export const { reportInput: LIVE_INPUT } = await judgeFolders([await RunFolder.open(DIRECTORY)], DIRECTORY);
export const [OUTRUN, EVICTED] = LIVE_INPUT.results;

export function withTrial(cell, changes) {
  return { ...cell, trials: [{ ...cell.trials[0], ...changes }] };
}
