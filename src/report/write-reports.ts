import { createReadStream, lstatSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import writeFileAtomic from "write-file-atomic";
import { FORMAT_VERSION } from "../record/run-format.ts";
import type { ReportInput } from "../run/judge-folders.ts";
import { InputError } from "../util/errors.ts";
import { toJson } from "../util/json.ts";
import { renderHtml } from "./html/page.ts";
import { renderJunit } from "./junit.ts";
import { renderMarkdown } from "./markdown.ts";

/** How each report starts, in every release. */
const OPENINGS = {
  "results.json": /^\{\s+"formatVersion": \d+,\s+"results": /,
  "junit.xml": /^<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite name="oomlab"/,
  "report.md": /^## Who dies when the node runs out of memory\n/,
  "report.html": /^<!doctype html>.{0,400}<title>oomlab: /s,
};
const OPENING_BYTES = 1024;

/** In a run folder the reports' names are oomlab's own, unless one is a link to somewhere else. */
export async function requireOnlyOwnReports(
  directory: string,
  isRunFolder: boolean,
  openings: Record<string, RegExp> = OPENINGS,
): Promise<void> {
  for (const [name, opening] of Object.entries(openings)) {
    const path = join(directory, name);
    const entry = lstatSync(path, { throwIfNoEntry: false });
    if (!entry || (isRunFolder && entry.isFile())) continue;
    if (!opening.test(await text(createReadStream(path, { end: OPENING_BYTES })).catch(() => "")))
      throw new InputError(`${path} is not a report of oomlab's, so it stays. Choose another folder with --out`);
  }
}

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
