import { NODE_MEMORY } from "../../analysis/sweep/axis.ts";
import { checkSweepOptions, predictSweep, type SweepOptions } from "../../analysis/sweep/sweep.ts";
import { wasTried } from "../../analysis/sweep/sweep-result.ts";
import { finishSweep, requireRoomForPage } from "../../report/sweep/finish-sweep.ts";
import { renderSweep } from "../../report/sweep/text.ts";
import { InputError } from "../../util/errors.ts";
import { loadMatrix, type WorkloadOptions } from "../../workload/load-workloads.ts";
import type { Workload } from "../../workload/workload.ts";
import { exitCodeOfConfirmations } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print, say, terminalWidth } from "../output.ts";

export async function sweep(
  choice: string | undefined,
  options: SweepOptions & WorkloadOptions & OutputOptions & { kubernetes?: string },
): Promise<number> {
  const sizes = checkSweepOptions(options).find(({ field }) => field === NODE_MEMORY);
  if (sizes && options.nodeMemory !== undefined)
    throw new InputError(`give --node-memory or --vary ${NODE_MEMORY}, not both`);
  await requireRoomForPage(options.out);
  // Read at the largest size, so that manifests need no Node.
  const nodeMemory = [sizes?.to ?? options.nodeMemory ?? []].flat();
  const kubernetes = [options.kubernetes ?? []].flat();
  const [workload] = await loadMatrix(choice ? [choice] : [], { ...options, nodeMemory, kubernetes }, say);
  const predicted = predictSweep(workload as Workload, options);
  const { result, interruption } = await finishSweep(predicted, options, interruptibleContext());
  print(result, (_, paint) => renderSweep(result, terminalWidth(), paint), options);
  if (interruption) throw interruption;
  return exitCodeOfConfirmations(result.flips.filter(wasTried));
}
