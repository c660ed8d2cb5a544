import { concludeHunt, type HuntOptions, searchFormulas } from "../../analysis/hunt/hunt.ts";
import { renderHunt } from "../../report/hunt-text.ts";
import { exitCodeOfConfirmations } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print } from "../output.ts";
export async function hunt(options: HuntOptions & OutputOptions): Promise<number> {
  const searches = await searchFormulas(options);
  const { result, outcome } = await concludeHunt(searches, options, interruptibleContext());
  const finished = outcome && (await (await import("../../report/finish-run.ts")).finishRun(outcome));
  print(result, renderHunt, options);
  if (finished?.interruption) throw finished.interruption;
  return exitCodeOfConfirmations(result.run?.confirmations ?? []);
}
