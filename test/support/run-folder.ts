import { RunFolder } from "../../src/record/run-folder.ts";
import { temporaryFolder } from "./cli.ts";

export function newRunFolder(cells, wantedTrials = 1) {
  return RunFolder.create(temporaryFolder(), { cells, wantedTrials, seed: 0, formulas: [], clusterFingerprint: "" });
}
