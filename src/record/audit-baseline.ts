import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { readDocuments } from "../input/documents.ts";
import { openInput } from "../input/text-file.ts";
import { InputError } from "../util/errors.ts";
import { requireReadableVersion } from "./run-format.ts";

const FORMAT_VERSION = 1;

const entriesSchema = z.array(z.object({ formula: z.string(), ownerContainer: z.string() }));
const baselineSchema = z.object({
  findings: entriesSchema,
  unjudged: entriesSchema.default([]),
  regressions: z.array(z.object({ ownerContainer: z.string(), code: z.string(), to: z.string() })).default([]),
});

/** The findings of an earlier audit. The output of `audit --json` is also a valid baseline. */
export type AuditBaseline = z.infer<typeof baselineSchema>;

export async function readAuditBaseline(path: string): Promise<AuditBaseline> {
  const [file, second] = await readDocuments(openInput(path), () => {});
  if (!file || second) throw new InputError(`${path}: a baseline is one document. --update-baseline writes a new file`);
  if (file.at("verdicts").value !== undefined) throw new InputError(`${path}: this is a baseline of run, not of audit`);
  const { formatVersion } = file.parse(z.object({ formatVersion: z.int().positive().default(FORMAT_VERSION) }));
  requireReadableVersion(path, formatVersion, FORMAT_VERSION);
  return file.parse(baselineSchema);
}

/** One entry a line, so that a change reads well in a diff. */
export function writeAuditBaseline(path: string, baseline: AuditBaseline): Promise<void> {
  const lists = Object.entries(baselineSchema.parse(baseline)).map(([name, entries]) => {
    const lines = new Set(entries.map((entry) => `\n    ${JSON.stringify(entry)}`));
    return `  "${name}": [${[...lines].sort().join(",")}\n  ]`;
  });
  return writeFileAtomic(path, `{\n  "formatVersion": ${FORMAT_VERSION},\n${lists.join(",\n")}\n}\n`);
}
