import { type AuditOptions, runAudit } from "../../analysis/audit/audit.ts";
import { toJson } from "../../util/json.ts";
import { exitCodeOfAudit } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print } from "../output.ts";

export async function audit(options: AuditOptions & OutputOptions & { full?: boolean }): Promise<number> {
  const { result, outcome } = await runAudit(options, interruptibleContext());
  const finished = outcome && (await (await import("../../report/finish-run.ts")).finishRun(outcome));
  print(result, toJson, options);
  if (finished?.interruption) throw finished.interruption;
  return exitCodeOfAudit(result);
}
