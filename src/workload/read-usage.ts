import { type Field, isMapping } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import { SMALLEST_PROCESS_BYTES } from "../model/assumed-usage.ts";
import { sum } from "../model/numbers.ts";
import { formatBytes } from "../model/quantity.ts";
import type { ProcessSpec, Usage, Workload } from "../model/workload.ts";
import { warnAboutSize } from "./pod-warnings.ts";
import {
  MOST_PROCESSES,
  namedUsageSchema,
  processNameSchema,
  processSchema,
  totalUsageSchema,
} from "./usage-schema.ts";
import { anyMappingSchema } from "./workload-schema.ts";

export interface StatedUsage {
  id: string;
  field: Field;
  /** Absent if it has a mistake. */
  usage?: Usage;
}

const namedOutlineSchema = namedUsageSchema.extend({ processes: anyMappingSchema });

export function readUsage(id: string, field: Field, findings: Findings): StatedUsage {
  const mistakesBefore = findings.mistakeCount;
  const usage = isMapping(field.at("processes").value) ? readNamed(field, findings) : readTotal(field, findings);
  const isSound = findings.mistakeCount === mistakesBefore;
  if (isSound && usage?.burstBytesPerSecond && usage.processes.every(({ bytes, burstBytes }) => bytes === burstBytes))
    findings.refuse(field.at("burstRate"), "nothing bursts; give burstTo");
  warnAboutSize(field.at("burstRate"), findings);
  return { id, field, usage };
}

export function readProcesses(mapping: Field, findings: Findings): Workload["outside"] {
  return mapping.entries().flatMap(([name, field]) => {
    const nameIssues = processNameSchema.safeParse(name).error?.issues ?? [];
    for (const { message } of nameIssues) findings.refuse(field, message);
    const stated = findings.parse(field, processSchema);
    if (stated === undefined) return [];
    const { memory, burstTo = memory, count = 1, score } = typeof stated === "number" ? { memory: stated } : stated;
    checkSizes(field, memory, burstTo, 1, findings);
    return [{ name, count, bytes: memory, burstBytes: burstTo, ...(score !== undefined && { oomScoreAdj: score }) }];
  });
}

function readTotal(field: Field, findings: Findings): Usage | undefined {
  const stated = findings.parse(field, totalUsageSchema);
  if (stated === undefined) return undefined;
  const {
    memory,
    burstTo = memory,
    processes: count = 1,
    burstRate,
  } = typeof stated === "number" ? { memory: stated } : stated;
  checkSizes(field, memory, burstTo, count, findings);
  return toUsage([{ count, bytes: Math.floor(memory / count), burstBytes: Math.floor(burstTo / count) }], burstRate);
}

function readNamed(field: Field, findings: Findings): Usage | undefined {
  const outline = findings.parse(field, namedOutlineSchema);
  const mapping = field.at("processes");
  const processes = readProcesses(mapping, findings);
  const count = sum(processes.map((spec) => spec.count));
  if (mapping.entries().length === 0) findings.refuse(mapping, "must not be empty");
  if (count > MOST_PROCESSES)
    findings.refuse(mapping, `there are ${count}, and a container takes at most ${MOST_PROCESSES}`);
  return processes.length > 0 ? toUsage(processes, outline?.burstRate) : undefined;
}

function toUsage(processes: ProcessSpec[], burstBytesPerSecond: number | undefined): Usage {
  return { processes, ...(burstBytesPerSecond && { burstBytesPerSecond }) };
}

export function checkSizes(field: Field, bytes: number, burstBytes: number, sharers: number, findings: Findings): void {
  for (const size of [field, field.at("memory"), field.at("burstTo")]) warnAboutSize(size, findings);
  if (burstBytes < bytes)
    findings.refuse(field, `burstTo, ${formatBytes(burstBytes)}, is below memory, ${formatBytes(bytes)}`);
  if (burstBytes / sharers < SMALLEST_PROCESS_BYTES) {
    findings.refuse(
      field,
      `each process would hold ${formatBytes(burstBytes / sharers)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`,
    );
  }
}
