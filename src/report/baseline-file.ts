import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { InputError } from "../errors.ts";
import { readYamlFile } from "../input/yaml-file.ts";
import { questionOf } from "../model/matrix.ts";
import { PRESSURES } from "../model/workload.ts";
import type { KnownVerdict } from "../verdict/baseline.ts";

const BASELINE_FORMAT_VERSION = 1;

const verdictSchema: z.ZodType<KnownVerdict> = z.strictObject({
  workload: z.string(),
  formula: z.string(),
  nodeMemoryBytes: z.number(),
  pressure: z.enum(PRESSURES),
  verdict: z.enum(["held", "violated", "inconclusive"]),
});

export async function readBaseline(path: string): Promise<KnownVerdict[]> {
  const file = await readYamlFile(path);
  const { formatVersion } = file.parse(z.object({ formatVersion: z.int().positive() }));
  if (formatVersion > BASELINE_FORMAT_VERSION) {
    throw new InputError(
      `${path} has format version ${formatVersion}, and this oomlab reads up to ${BASELINE_FORMAT_VERSION}. Upgrade oomlab`,
    );
  }
  const { verdicts } = file.parse(z.object({ verdicts: z.array(verdictSchema) }));
  const questions = verdicts.map(questionOf);
  const repeated = questions.findIndex((question, index) => questions.indexOf(question) < index);
  if (repeated >= 0) throw new InputError(file.at("verdicts", repeated).describe("this cell already has a verdict"));
  return verdicts;
}

/** One cell a line, so that a change reads well in a diff. */
export function writeBaseline(path: string, verdicts: readonly KnownVerdict[]): Promise<void> {
  const lines = verdicts.map((entry) => `    ${JSON.stringify(entry)}`).join(",\n");
  return writeFileAtomic(
    path,
    `{\n  "formatVersion": ${BASELINE_FORMAT_VERSION},\n  "verdicts": [\n${lines}\n  ]\n}\n`,
  );
}
