import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { requireRoomForReports } from "../own-reports.ts";
import { renderAuditHtml } from "./html/page.ts";
import { renderAuditJunit } from "./junit.ts";
import { renderAuditMarkdown } from "./markdown.ts";
import { renderAuditSarif } from "./sarif.ts";

/** How each report starts, in every release. */
const OPENINGS = {
  "audit.html": /^<!doctype html>.{0,400}<title>oomlab audit: /s,
  "audit.md": /^## Which protected containers die before a runaway\n/,
  "audit.junit.xml": /^<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite name="oomlab audit"/,
  "audit.sarif": /^\{\s+"\$schema": .{0,200}"driver": \{\s+"name": "oomlab"/s,
};

export async function requireWritableReports(directory: string): Promise<void> {
  await requireRoomForReports(directory, OPENINGS);
}

export async function writeAuditReports(directory: string, result: AuditResult): Promise<void> {
  const reports: Record<keyof typeof OPENINGS, string> = {
    "audit.html": renderAuditHtml(result),
    "audit.md": renderAuditMarkdown(result),
    "audit.junit.xml": renderAuditJunit(result),
    "audit.sarif": renderAuditSarif(result),
  };
  await mkdir(directory, { recursive: true });
  for (const [name, content] of Object.entries(reports)) await writeFileAtomic(join(directory, name), content);
}
