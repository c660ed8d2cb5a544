import { type AuditOptions, runAudit } from "../../analysis/audit/audit.ts";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import type { Context } from "../../util/progress.ts";

/** The reports go to `out`, or else to the run folder if there is one. Their libraries are slow to load. */
export async function auditWithReports(
  options: AuditOptions,
  context: Context,
): Promise<{ result: AuditResult; interruption?: unknown }> {
  if (options.out !== undefined) await (await import("./write-reports.ts")).requireWritableReports(options.out);
  const { result, outcome } = await runAudit(options, context);
  const finished = outcome && (await (await import("../finish-run.ts")).finishRun(outcome));
  const directory = options.out ?? outcome?.result.directory;
  if (directory !== undefined) {
    await (await import("./write-reports.ts")).writeAuditReports(directory, result);
    context.progress.say(`Wrote audit.html, with Markdown, JUnit and SARIF, to ${directory}`);
  }
  return { result, interruption: finished?.interruption };
}
