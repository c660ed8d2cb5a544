import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { lastLines } from "../../host/log-tail.ts";
import { cacheDirectory } from "../../host/paths.ts";
import { ProgramError } from "../../host/programs.ts";
import { MachineError } from "../../util/errors.ts";

/** kind's and kubeadm's own error lines. A Go stack trace follows them, so the end of the output says nothing. */
const CAUSE = /^\s*(?:ERROR: |error(?::| execution phase) |\[ERROR )/;

export async function explainFailedCreation(error: unknown): Promise<never> {
  if (!(error instanceof ProgramError)) throw error;
  const path = join(cacheDirectory(), "kind-create.log");
  await mkdir(cacheDirectory(), { recursive: true });
  await writeFile(path, error.output, { mode: 0o600 });
  const causes = error.output.split("\n").filter((line) => CAUSE.test(line));
  throw new MachineError(
    `kind could not create the cluster:\n${lastLines(causes.join("\n") || error.output)}\nIts whole output is in ${path}`,
  );
}
