import { existsSync } from "node:fs";
import { InputError } from "../errors.ts";
import { type Field, fieldAt } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import { bytesSchema } from "../input/quantity-schema.ts";
import { listSome } from "../input/spelling.ts";
import { readInput, STANDARD_INPUT } from "../input/text-file.ts";
import { SMALLEST_PROCESS_BYTES } from "../model/contenders.ts";
import { containerId, longRunningContainers } from "../model/pod.ts";
import { singleProcess } from "../model/workload.ts";
import type { NamedPod } from "./name-pods.ts";
import type { StatedUsage } from "./read-usage.ts";
import { parseTopOutput, type TopRow } from "./top-output.ts";

/** What `--usage` gave. */
export interface UsageOption {
  sizes: [id: string, size: Field][];
  tables: { file: string; rows: TopRow[] }[];
}

export async function readUsageOption(values: readonly string[]): Promise<UsageOption> {
  const option: UsageOption = { sizes: [], tables: [] };
  for (const value of new Set(values)) {
    const [, id, size] = /^([^=]+)=(.*)$/.exec(value) ?? [];
    if (value === STANDARD_INPUT || existsSync(value)) {
      const { name, text } = await readInput(value);
      option.tables.push({ file: name, rows: parseTopOutput(text, name) });
    } else if (id) {
      option.sizes.push([id, fieldAt("--usage", size, [id])]);
    } else {
      throw new InputError(`--usage: "${value}" is neither a file nor POD/CONTAINER=SIZE`);
    }
  }
  return option;
}

/** A table may cover a whole cluster, so lines about other pods are only counted. */
export function matchTable(
  { file, rows }: UsageOption["tables"][number],
  pods: readonly NamedPod[],
  findings: Findings,
): StatedUsage[] {
  const candidates = new Map<string, { id: string; namespace?: string }[]>();
  for (const { pod, identity } of pods) {
    for (const container of longRunningContainers(pod)) {
      const key = `${identity.name}/${container.name}`;
      const others = candidates.get(key) ?? [];
      others.push({ id: containerId(pod, container), namespace: identity.namespace });
      candidates.set(key, others);
    }
  }
  const matched = new Map<string, StatedUsage>();
  const strangers: string[] = [];
  for (const { namespace, pod, container, memory: field } of rows) {
    const namesakes = candidates.get(`${pod}/${container}`) ?? [];
    const exact = namesakes.filter((one) => !namespace || one.namespace === namespace);
    const [match, rival] = exact.length > 0 ? exact : namesakes.filter((one) => !one.namespace);
    const bytes = findings.parse(field, bytesSchema) ?? 0;
    if (!match) strangers.push(`${pod}/${container}`);
    else if (rival)
      findings.refuse(field, `this may be ${match.id} or ${rival.id}; use kubectl top with --all-namespaces`);
    else if (matched.has(match.id)) findings.refuse(field, `an earlier line is also about ${match.id}`);
    // kubectl rounds down, so a small container shows 0Mi.
    else matched.set(match.id, { id: match.id, field, usage: singleProcess(Math.max(bytes, SMALLEST_PROCESS_BYTES)) });
  }
  if (strangers.length === rows.length)
    findings.add(`${file}: no line is about one of the containers, which are ${listSome([...candidates.keys()])}`);
  else if (strangers.length > 0)
    findings.note(`Passed over in ${file}: ${strangers.length} of ${rows.length} lines (${listSome(strangers, 3)})`);
  return [...matched.values()];
}
