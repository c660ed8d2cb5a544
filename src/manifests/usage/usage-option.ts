import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type Field, fieldAt } from "../../input/field.ts";
import { STANDARD_INPUT } from "../../input/text-file.ts";
import { InputError } from "../../util/errors.ts";
import { readUsageFile, type UsageFile } from "./usage-file.ts";
import type { MeasuredNode } from "./usage-row.ts";

export const MOST_PROCESSES = 1000;
export const countSchema = z.int().min(1).max(MOST_PROCESSES);

/** One `--usage ID=SIZE,processes=N,leakRate=RATE`. It has at least one of the three. */
export interface TypedUsage {
  id: string;
  field: Field;
  size?: Field;
  count?: number;
  leakRate?: Field;
}

/** What `--usage` and `--processes` gave. */
export interface UsageOption {
  typed: TypedUsage[];
  files: UsageFile[];
  /** By node name, for each node that has a process table. `matchTables` sets it. */
  measuredNodes?: ReadonlyMap<string, MeasuredNode>;
  /** The process count for every container whose source gives none. */
  processes?: number;
  /** The working set outside pods. `splitUsage` sets it for each node that a file measured. */
  systemBytes?: number;
  /** Why the node may run pods that the input lacks. `splitUsage` sets it. */
  missingPods?: string;
  /** If this is true, `--usage ID=SIZE` leaves the process count unknown. Otherwise it means one process. */
  isTypedCountOpen?: boolean;
}

export async function readUsageOption(
  values: readonly string[],
  processes?: number,
  signal?: AbortSignal,
): Promise<UsageOption> {
  const option: UsageOption = {
    typed: [],
    files: [],
    processes: fieldAt("--processes", processes, ["the count"]).parse(countSchema.optional()),
  };
  for (const value of new Set(values)) {
    const [, id, settings = ""] = /^([^=]+)=(.*)$/.exec(value) ?? [];
    if (value === STANDARD_INPUT || existsSync(value)) {
      for (const path of listFiles(value)) option.files.push(await readUsageFile(path, signal));
    } else if (id) {
      option.typed.push(readTyped(id, settings));
    } else {
      throw new InputError(`--usage: "${value}" is neither a file nor POD/CONTAINER=SIZE`);
    }
  }
  return option;
}

/** For a folder, lists the files in it, such as one file for each node. */
function listFiles(path: string): string[] {
  if (path === STANDARD_INPUT || !statSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => !name.startsWith("."));
  if (names.length === 0) throw new InputError(`--usage: the folder ${path} has no files`);
  return names.sort().map((name) => join(path, name));
}

function readTyped(id: string, allSettings: string): TypedUsage {
  const [, settings = allSettings, rate] = /^(.*?)(?:^|,\s*)leakRate=([^,]*)$/.exec(allSettings) ?? [];
  const leakRate = rate === undefined ? undefined : fieldAt("--usage", rate, [id, "leakRate"]);
  if (leakRate) return { ...(settings ? readTyped(id, settings) : { id, field: leakRate }), leakRate };
  const [, size, count] = /^([^,=]*?)(?:(?:^|,\s*)processes=([^,]*))?$/.exec(settings) ?? [];
  if (size === undefined)
    throw new InputError(`--usage: ${id}: write SIZE, processes=N or SIZE,processes=N. A leakRate=RATE comes last`);
  const field = fieldAt("--usage", size, [id]);
  if (count === undefined) return { id, field, size: field };
  const countField = fieldAt("--usage", /^\d+$/.test(count) ? Number(count) : count, [id, "processes"]);
  return { id, field, ...(size && { size: field }), count: countField.parse(countSchema) };
}

export function requireOneReaderOfInput(manifests: readonly string[], usage: readonly string[]): void {
  if (manifests.includes(STANDARD_INPUT) && usage.includes(STANDARD_INPUT))
    throw new InputError("--manifests and --usage cannot both read standard input");
}
