import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, isMapping } from "../input/field.ts";
import { warnAboutSize } from "../manifests/pod-warnings.ts";
import { MOST_PROCESSES } from "../manifests/usage/usage-option.ts";
import { sum } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import { namedUsageSchema, processNameSchema, processSchema, totalUsageSchema } from "./usage-schema.ts";
import type { ProcessSpec, Usage, Workload } from "./workload.ts";
import { anyMappingSchema } from "./workload-schema.ts";

export interface StatedUsage {
  id: string;
  field: Field;
  /** Absent if it has a mistake. */
  usage?: Usage;
}

const namedOutlineSchema = namedUsageSchema.extend({ processes: anyMappingSchema });

export function readUsage(id: string, field: Field, diagnostics: Diagnostics): StatedUsage {
  const mistakesBefore = diagnostics.mistakeCount;
  const usage = isMapping(field.at("processes").value) ? readNamed(field, diagnostics) : readTotal(field, diagnostics);
  const isSound = diagnostics.mistakeCount === mistakesBefore;
  if (isSound && usage?.burstBytesPerSecond && usage.processes.every(({ bytes, burstBytes }) => bytes === burstBytes))
    diagnostics.refuse(field.at("burstRate"), "nothing bursts; give burstTo");
  if (isSound && usage?.leakBytesPerSecond && usage.processes.some(({ bytes, burstBytes }) => bytes !== burstBytes))
    diagnostics.refuse(
      field.at("leakRate"),
      "a leak never stops growing, but a burst stops at burstTo; give only one of leakRate and burstTo",
    );
  for (const rate of ["burstRate", "leakRate"]) warnAboutSize(field.at(rate), diagnostics);
  return { id, field, usage };
}

export function readProcesses(mapping: Field, diagnostics: Diagnostics): Workload["outside"] {
  return mapping.entries().flatMap(([name, field]) => {
    const nameIssues = processNameSchema.safeParse(name).error?.issues ?? [];
    for (const { message } of nameIssues) diagnostics.refuse(field, message);
    const stated = diagnostics.parse(field, processSchema);
    if (stated === undefined) return [];
    const { memory, burstTo = memory, count = 1, score } = typeof stated === "number" ? { memory: stated } : stated;
    checkSizes(field, memory, burstTo, 1, diagnostics);
    return [{ name, count, bytes: memory, burstBytes: burstTo, ...(score !== undefined && { oomScoreAdj: score }) }];
  });
}

function readTotal(field: Field, diagnostics: Diagnostics): Usage | undefined {
  const stated = diagnostics.parse(field, totalUsageSchema);
  if (stated === undefined) return undefined;
  const {
    memory,
    burstTo = memory,
    processes: count = 1,
    burstRate,
    leakRate,
  } = typeof stated === "number" ? { memory: stated } : stated;
  checkSizes(field, memory, burstTo, count, diagnostics);
  return toUsage([{ count, bytes: Math.floor(memory / count), burstBytes: Math.floor(burstTo / count) }], {
    burstRate,
    leakRate,
  });
}

function readNamed(field: Field, diagnostics: Diagnostics): Usage | undefined {
  const outline = diagnostics.parse(field, namedOutlineSchema);
  const mapping = field.at("processes");
  const processes = readProcesses(mapping, diagnostics);
  const count = sum(processes.map((spec) => spec.count));
  if (mapping.entries().length === 0) diagnostics.refuse(mapping, "must not be empty");
  if (count > MOST_PROCESSES)
    diagnostics.refuse(mapping, `there are ${count}, and a container takes at most ${MOST_PROCESSES}`);
  return processes.length > 0 ? toUsage(processes, outline ?? {}) : undefined;
}

function toUsage(processes: ProcessSpec[], { burstRate, leakRate }: { burstRate?: number; leakRate?: number }): Usage {
  return {
    processes,
    ...(burstRate && { burstBytesPerSecond: burstRate }),
    ...(leakRate && { leakBytesPerSecond: leakRate }),
  };
}

export function checkSizes(
  field: Field,
  bytes: number,
  burstBytes: number,
  sharers: number,
  diagnostics: Diagnostics,
): void {
  for (const size of [field, field.at("memory"), field.at("burstTo")]) warnAboutSize(size, diagnostics);
  if (burstBytes < bytes)
    diagnostics.refuse(field, `burstTo, ${formatBytes(burstBytes)}, is below memory, ${formatBytes(bytes)}`);
  if (burstBytes / sharers < SMALLEST_PROCESS_BYTES) {
    diagnostics.refuse(
      field,
      `each process would hold ${formatBytes(burstBytes / sharers)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`,
    );
  }
}
