import { judgeFolder } from "../../report/judge-folder.ts";
import { RunFolder } from "../../report/run-folder.ts";
import { renderRun } from "../../report/terminal.ts";
import { exitCodeOf } from "../exit-code.ts";
import { type OutputOptions, print } from "../output.ts";

export async function report(directory: string, options: OutputOptions): Promise<number> {
  const result = await judgeFolder(await RunFolder.open(directory));
  print(result, renderRun, options);
  return exitCodeOf(result.results);
}
