import { type LeakOptions, testLeak } from "../../analysis/leak/leak.ts";
import { renderLeak } from "../../report/leak-text.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print } from "../output.ts";

export async function leak(options: LeakOptions & OutputOptions): Promise<number> {
  const result = await testLeak(options, interruptibleContext(), async (outcome) => {
    const finished = await (await import("../../report/finish-run.ts")).finishRun(outcome);
    if (finished.interruption) throw finished.interruption;
    return finished.result;
  });
  print(result, renderLeak, options);
  return { held: EXIT.ok, violated: EXIT.violated, inconclusive: EXIT.inconclusive }[result.verdict];
}
