import { explainLog } from "../../analysis/explain/explain-log.ts";
import type { LogOptions } from "../../analysis/explain/open-log.ts";
import { renderExplanations } from "../../report/explanation-text.ts";
import { type OutputOptions, print, say } from "../output.ts";
export async function explain(
  path: string,
  options: LogOptions & OutputOptions & { formula?: string[] },
): Promise<void> {
  print(await explainLog(path, options, say), renderExplanations, options);
}
