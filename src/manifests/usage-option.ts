import { existsSync } from "node:fs";
import { z } from "zod";
import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, fieldAt } from "../input/field.ts";
import { bytesSchema } from "../input/quantity-schema.ts";
import { readInput, STANDARD_INPUT } from "../input/text-file.ts";
import { containerId, runningContainers } from "../kubernetes/pod.ts";
import { InputError } from "../util/errors.ts";
import { MiB } from "../util/quantity.ts";
import { listSome } from "../util/spelling.ts";
import { assignToReplicas } from "./generated-names.ts";
import type { NamedPod } from "./name-pods.ts";
import { describeDoubt, inNamespaceOf, parseTopOutput, type TopRow } from "./top-output.ts";

export const MOST_PROCESSES = 1000;
export const countSchema = z.int().min(1).max(MOST_PROCESSES);

/** One `--usage ID=SIZE,processes=N`. It has a size, a count or both. */
export interface TypedUsage {
  id: string;
  field: Field;
  size?: Field;
  count?: number;
}

/** What `--usage` and `--processes` gave. */
export interface UsageOption {
  typed: TypedUsage[];
  tables: { file: string; rows: TopRow[] }[];
  /** For every container whose source gives none. */
  processes?: number;
}

export interface MeasuredSize {
  id: string;
  field: Field;
  bytes: number;
}

export async function readUsageOption(values: readonly string[], processes?: number): Promise<UsageOption> {
  const option: UsageOption = {
    typed: [],
    tables: [],
    processes: fieldAt("--processes", processes, ["the count"]).parse(countSchema.optional()),
  };
  for (const value of new Set(values)) {
    const [, id, settings = ""] = /^([^=]+)=(.*)$/.exec(value) ?? [];
    if (value === STANDARD_INPUT || existsSync(value)) {
      const { name, text } = await readInput(value);
      option.tables.push({ file: name, rows: parseTopOutput(text, name) });
    } else if (id) {
      option.typed.push(readTyped(id, settings));
    } else {
      throw new InputError(`--usage: "${value}" is neither a file nor POD/CONTAINER=SIZE`);
    }
  }
  return option;
}

function readTyped(id: string, settings: string): TypedUsage {
  const [, size, count] = /^([^,=]*?)(?:(?:^|,\s*)processes=([^,]*))?$/.exec(settings) ?? [];
  if (size === undefined) throw new InputError(`--usage: ${id}: write SIZE, processes=N or SIZE,processes=N`);
  const field = fieldAt("--usage", size, [id]);
  if (count === undefined) return { id, field, size: field };
  const countField = fieldAt("--usage", /^\d+$/.test(count) ? Number(count) : count, [id, "processes"]);
  return { id, field, ...(size && { size: field }), count: countField.parse(countSchema) };
}

/** A table may cover a whole cluster, so lines about other pods are only counted. */
export function matchTable(
  { file, rows }: UsageOption["tables"][number],
  pods: readonly NamedPod[],
  diagnostics: Diagnostics,
): MeasuredSize[] {
  const candidates = new Map<string, { id: string; namespace?: string }[]>();
  for (const { pod, identity } of pods) {
    for (const container of runningContainers(pod)) {
      const key = `${identity.name}/${container.name}`;
      const others = candidates.get(key) ?? [];
      others.push({ id: containerId(pod, container), namespace: identity.namespace });
      candidates.set(key, others);
    }
  }
  const measured = rows.map((row) => ({ ...row, bytes: diagnostics.parse(row.memory, bytesSchema) ?? 0 }));
  const namesakesOf = (row: TopRow) => inNamespaceOf(row, candidates.get(`${row.pod}/${row.container}`) ?? []);
  const generated = measured.filter((row) => namesakesOf(row).length === 0);
  const replicas = assignToReplicas(generated, pods, diagnostics);

  const matched = new Map<string, MeasuredSize>();
  const strangers: string[] = [];
  for (const row of measured) {
    const { pod, container, memory: field, bytes } = row;
    const [id = replicas.get(row), other] = namesakesOf(row).map((one) => one.id);
    if (!id) strangers.push(`${pod}/${container}`);
    else if (other) diagnostics.refuse(field, describeDoubt(id, other));
    else if (matched.has(id)) diagnostics.refuse(field, `an earlier line is also about ${id}`);
    // kubectl rounds down, so a small container shows 0Mi.
    else matched.set(id, { id, field, bytes: Math.max(bytes, MiB) });
  }
  if (strangers.length === rows.length)
    diagnostics.add(`${file}: no line is about one of the containers, which are ${listSome([...candidates.keys()])}`);
  else if (strangers.length > 0)
    diagnostics.note(`Passed over in ${file}: ${strangers.length} of ${rows.length} lines (${listSome(strangers, 3)})`);
  return [...matched.values()];
}
