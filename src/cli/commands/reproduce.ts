import {
  judgeReproduction,
  type ReproduceOptions,
  reproductionOfLog,
  runReproduction,
  withoutAnswer,
} from "../../analysis/reproduce/reproduce-log.ts";
import type { Reproduction } from "../../analysis/reproduce/reproduction.ts";
import { commandLine } from "../../host/paths.ts";
import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { canRunGuests } from "../../provider/guest/guest-provider.ts";
import { finishRun } from "../../report/finish-run.ts";
import { renderReproduction } from "../../report/reproduction-text.ts";
import { writeNewWorkload } from "../../workload/write-workload.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print, say } from "../output.ts";
export async function reproduce(
  path: string,
  options: ReproduceOptions & OutputOptions & { write?: string },
): Promise<number> {
  // A mistake in a formula is reported even where the log gives nothing to run.
  chooseFormulas(options.formula ?? []);
  const reproduction = await reproductionOfLog(path, options, say);
  if ("cannotTell" in reproduction) {
    print(withoutAnswer(reproduction), renderReproduction, options);
    return EXIT.inconclusive;
  }
  if (options.write !== undefined) return write(options.write, reproduction, options);

  const finished = await finishRun(await runReproduction(reproduction, options, interruptibleContext()));
  if (finished.interruption) throw finished.interruption;
  const result = judgeReproduction(reproduction, finished.result);
  print(result, renderReproduction, options);
  return result.reproduced === null ? EXIT.inconclusive : result.reproduced ? EXIT.ok : EXIT.violated;
}

async function write(file: string, { text, notes }: Reproduction, options: OutputOptions): Promise<number> {
  await writeNewWorkload(file, text);
  const next = commandLine(file, ...(canRunGuests() ? ["--cluster", "vm"] : []), "--formula", "legacy");
  const lines = [...notes, `Wrote ${file}. Nothing was run. Next: ${next}`];
  print({ reproduced: null, file, notes }, (_, paint) => lines.map((line) => `${paint(line)}\n`).join(""), options);
  return EXIT.ok;
}
