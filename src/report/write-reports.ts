import { join } from "node:path";
import { replaceFile } from "../host/files.ts";
import { renderHtml } from "./html/page.ts";
import { toJson } from "./json.ts";
import { renderJunit } from "./junit.ts";
import { renderMarkdown } from "./markdown.ts";
import type { ReportInput } from "./report-input.ts";
import { FORMAT_VERSION } from "./run-format.ts";

export async function writeReports(directory: string, input: ReportInput): Promise<void> {
  const { results, missingShards, changes } = input;
  const reports = {
    // People publish these, so none says where the folder was.
    "results.json": toJson({ formatVersion: FORMAT_VERSION, results, missingShards, changes }),
    "junit.xml": renderJunit(input),
    "report.md": renderMarkdown(input),
    "report.html": renderHtml(input),
  };
  for (const [name, content] of Object.entries(reports)) await replaceFile(join(directory, name), content);
}
