import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { FORMAT_VERSION } from "../record/run-format.ts";
import type { ReportInput } from "../run/judge-folders.ts";
import { toJson } from "../util/json.ts";
import { renderHtml } from "./html/page.ts";
import { renderJunit } from "./junit.ts";
import { renderMarkdown } from "./markdown.ts";

/** How each report starts, in every release. */
export const OPENINGS = {
  "results.json": /^\{\s+"formatVersion": \d+,\s+"results": /,
  "junit.xml": /^<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite name="oomlab"/,
  "report.md": /^## Who dies when the node runs out of memory\n/,
  "report.html": /^<!doctype html>.{0,400}<title>oomlab: /s,
};

export async function writeReports(directory: string, input: ReportInput): Promise<void> {
  const { results, missingShards, changes, lostVerdicts } = input;
  const reports: Record<keyof typeof OPENINGS, string> = {
    // People publish these, so none says where the folder was.
    "results.json": toJson({ formatVersion: FORMAT_VERSION, results, missingShards, changes, lostVerdicts }),
    "junit.xml": renderJunit(input),
    "report.md": renderMarkdown(input),
    "report.html": renderHtml(input),
  };
  for (const [name, content] of Object.entries(reports)) await writeFileAtomic(join(directory, name), content);
}
