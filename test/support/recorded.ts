import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../src/host/paths.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { temporaryFolder } from "./cli.ts";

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

/** The same report, with the first process whose name starts so as its victim. */
export function withVictim(evidence, nameStart) {
  const [{ victim, tasks }] = parseKernelLog(evidence.kernelLog);
  const { pid, name, virtualPages } = tasks.find((task) => task.name.startsWith(nameStart));
  const killed = new RegExp(`process ${victim.pid} \\(${victim.name}\\) total-vm:\\d+`, "g");
  const edited = editLog(evidence, killed, `process ${pid} (${name}) total-vm:${virtualPages * 4}`);
  return editLog(edited, `task=${victim.name},pid=${victim.pid}`, `task=${name},pid=${pid}`);
}

/** `report` writes into the folder that it reads. */
export function copyOfRecordedRun(editHeader = (header) => header) {
  const directory = temporaryFolder();
  cpSync(RECORDED_RUN, directory, { recursive: true });
  const path = join(directory, "run.json");
  writeFileSync(path, JSON.stringify(editHeader(JSON.parse(readFileSync(path, "utf8"))), null, 2));
  return directory;
}
