import { existsSync, lstatSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { readYamlFile } from "../input/yaml-file.ts";
import { VERDICTS } from "../model/rule.ts";
import { baselineId, baselineKeySchema } from "../plan/cell-key.ts";
import { InputError } from "../util/errors.ts";
import { requireReadableVersion } from "./run-format.ts";

const BASELINE_FORMAT_VERSION = 2;

const knownVerdictSchema = z.strictObject({
  ...baselineKeySchema.shape,
  verdict: z.enum(VERDICTS),
  /** The entry applies to every node of its size that has no entry of its own. */
  anyNodeConfig: z.literal(true).optional(),
});
export type KnownVerdict = z.infer<typeof knownVerdictSchema>;

export async function readBaseline(path: string): Promise<KnownVerdict[]> {
  const file = await readYamlFile(path);
  const { formatVersion } = file.parse(z.object({ formatVersion: z.int().positive() }));
  requireReadableVersion(path, formatVersion, BASELINE_FORMAT_VERSION);
  const { verdicts } = file.parse(z.object({ verdicts: z.array(knownVerdictSchema) }));
  const ids = verdicts.map(baselineId);
  const repeated = ids.findIndex((id, index) => ids.indexOf(id) < index);
  if (repeated >= 0) throw new InputError(file.at("verdicts", repeated).describe("this cell already has a verdict"));
  // Format 1 recorded only a node's size.
  return formatVersion === 1 ? verdicts.map((entry) => ({ ...entry, anyNodeConfig: true })) : verdicts;
}

/** One cell a line, so that a change reads well in a diff. */
export function writeBaseline(path: string, verdicts: readonly KnownVerdict[]): Promise<void> {
  const lines = verdicts.map((entry) => `    ${JSON.stringify(entry)}`).join(",\n");
  return writeFileAtomic(
    path,
    `{\n  "formatVersion": ${BASELINE_FORMAT_VERSION},\n  "verdicts": [\n${lines}\n  ]\n}\n`,
  );
}

/** `--update-baseline` may create the file, but only in a folder that exists. */
export function isNewBaseline(path: string, isToBeUpdated: boolean): boolean {
  return isToBeUpdated && !lstatSync(path, { throwIfNoEntry: false }) && existsSync(dirname(path));
}
