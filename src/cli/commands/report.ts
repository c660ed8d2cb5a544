import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { InputError } from "../../errors.ts";
import { judgeFolders } from "../../report/judge-folder.ts";
import { isRunFolder, makeDefaultFolder, RunFolder } from "../../report/run-folder.ts";
import { requireOnlyOwnReports, writeReports } from "../../report/write-reports.ts";
import { type BaselineOptions, conclude, openBaseline } from "../conclusion.ts";
import type { OutputOptions } from "../output.ts";

export async function report(
  directories: string[],
  options: BaselineOptions & OutputOptions & { out?: string },
): Promise<number> {
  const baseline = await openBaseline(options);
  const folders = await Promise.all(directories.map((directory) => RunFolder.open(directory)));
  const only = directories.length === 1 ? directories[0] : undefined;
  const out = options.out ?? only ?? (await makeDefaultFolder());
  if (isRunFolder(out) && (only === undefined || resolve(out) !== resolve(only))) {
    throw new InputError(`--out: ${out} is a run folder, whose reports must be of its own trials`);
  }
  await requireOnlyOwnReports(out, isRunFolder(out));
  const judged = await judgeFolders(folders, out);
  await mkdir(out, { recursive: true });
  // With a baseline, they are written once the changes are known.
  if (!baseline) await writeReports(out, judged.reportInput);
  return conclude(judged, baseline, options);
}
