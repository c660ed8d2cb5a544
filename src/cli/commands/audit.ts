import { setFlagsFromString } from "node:v8";
import type { AuditOptions } from "../../analysis/audit/audit.ts";
import { auditWithReports } from "../../report/audit/audit-with-reports.ts";
import { renderAudit } from "../../report/audit/terminal.ts";
import { exitCodeOfAudit } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print, terminalWidth } from "../output.ts";

export async function audit(options: AuditOptions & OutputOptions & { full?: boolean }): Promise<number> {
  // V8 would let the heap grow to several times what a large cluster needs.
  setFlagsFromString("--heap-growing-percent=40");
  const { result, interruption } = await auditWithReports(options, interruptibleContext());
  print(
    result,
    (_, paint) => renderAudit(result, { width: terminalWidth(), isFull: options.full ?? false }, paint),
    options,
  );
  if (interruption) throw interruption;
  return exitCodeOfAudit(result);
}
