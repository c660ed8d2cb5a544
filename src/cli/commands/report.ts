import { reportRuns } from "../../report/finish-run.ts";
import type { BaselineOptions } from "../../run/against-baseline.ts";
import { conclude } from "../conclusion.ts";
import type { OutputOptions } from "../output.ts";
export async function report(
  directories: string[],
  options: BaselineOptions & OutputOptions & { out?: string },
): Promise<number> {
  return conclude(await reportRuns(directories, options), options);
}
