import { concludeHunt } from "../../analysis/hunt/hunt.ts";
import type { HuntOptions } from "../../analysis/hunt/hunt-options.ts";
import { searchFormulas } from "../../analysis/hunt/search-formulas.ts";
import { renderHunt } from "../../report/hunt/hunt-text.ts";
import { exitCodeOfConfirmations } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print, say } from "../output.ts";

export async function hunt(options: HuntOptions & OutputOptions & { full?: boolean }): Promise<number> {
  const searches = await searchFormulas(options, say);
  const { result, outcome } = await concludeHunt(searches, options, interruptibleContext());
  const finished = outcome && (await (await import("../../report/finish-run.ts")).finishRun(outcome));
  print(result, (value, paint) => renderHunt(value, paint, options.full ?? false), options);
  if (finished?.interruption) throw finished.interruption;
  return exitCodeOfConfirmations(result.run?.confirmations ?? result.sampledRun?.nodes ?? []);
}
