// The values that nobody stated or measured, their ranges, and a workload with other values in their place.

import { containerId, HIGHEST_USER_PRIORITY, type Pod, podNameOf } from "../../kubernetes/pod.ts";
import { sum } from "../../util/numbers.ts";
import { GiB } from "../../util/quantity.ts";
import { atMostProcesses, mostBytesOf, SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { resolveIds, type Usage, usageBytesOf, type Workload } from "../../workload/workload.ts";
import { type Assumption, WHOLE_SHARE } from "../flip.ts";
import type { Sensitivity } from "../triggers/trigger.ts";

export const MOST_ASSUMED_PROCESSES = 64;
const LOWEST_PRIORITY = -(2 ** 31);

export interface AssumedValue {
  assumption: Assumption;
  /** A container's id, or the name of a PriorityClass or RuntimeClass. */
  subject: string;
  /** The names of the pods that the value changes. */
  pods: string[];
  assumed: number;
  /** The ends of its range: where its pods die as early as they can, and as late as they can. */
  early: number;
  late: number;
  /** For a usage: the most that keeps the container within its own request or its pod's. */
  withinBytes?: number;
  /** For a usage under pod-level resources: its index among the assumed usages that share those resources. */
  indexInPod?: number;
  write(draft: Draft, value: number): void;
}

type Draft = Workload & { usage: Map<string, Usage> };

/** Replacements for assumed values. A container's usage must come before its process count. */
export type Choices = (readonly [AssumedValue, number])[];

export function withChoices(workload: Workload, choices: Choices): Workload {
  const draft = { ...workload, usage: new Map(workload.usage) };
  for (const [{ write }, value] of choices) write(draft, value);
  return draft;
}

export function listAssumedValues(
  workload: Workload,
  candidates: Candidates,
  sensitivity: Sensitivity,
): AssumedValue[] {
  const others = workload.pressure === "slow" ? assumedClasses(workload) : assumedProcesses(workload, candidates);
  return [...assumedUsages(workload, candidates, sensitivity), ...others];
}

function assumedUsages(workload: Workload, { containers }: Candidates, { mostWithin }: Sensitivity): AssumedValue[] {
  if (!containers.some(({ usageAssumed }) => usageAssumed)) return [];
  const byId = new Map(containers.map((one) => [one.id, one]));
  const statedBytes = sum([
    ...containers.map(({ usageAssumed, usageBytes }) => (usageAssumed ? 0 : usageBytes)),
    ...workload.outside.map(({ count, burstBytes }) => count * burstBytes),
  ]);
  const freeBytes = (workload.podsLimitBytes ?? workload.nodeMemoryBytes) - statedBytes;
  const late = SMALLEST_PROCESS_BYTES;
  return workload.pods.flatMap((pod) => {
    const running = pod.containers.flatMap((spec) => {
      const own = byId.get(containerId(pod, spec));
      return own ? { spec, own } : [];
    });
    const siblingBytes = sum(running.map(({ own }) => (own.usageAssumed ? late : own.usageBytes))) - late;
    return running
      .filter(({ own }) => own.usageAssumed)
      .map(({ spec, own }, index): AssumedValue => {
        const limitBytes = mostBytesOf(workload, pod, spec);
        const early = Math.max(
          late,
          limitBytes < Infinity ? Math.min(limitBytes, workload.nodeMemoryBytes) : freeBytes,
        );
        return {
          assumption: "usage",
          subject: own.id,
          pods: [pod.name],
          assumed: own.usageBytes,
          early,
          late,
          withinBytes: Math.max(late, Math.min(early, Math.floor(mostWithin(pod, own, siblingBytes)))),
          indexInPod: pod.resources && index,
          write(draft, bytes) {
            const heldBytes = Math.max(late, Math.min(bytes, mostBytesOf(draft, pod, spec)));
            draft.usage.set(own.id, atMostProcesses(heldBytes, workload.processCounts.get(own.id) ?? 1));
          },
        };
      });
  });
}

function assumedProcesses(workload: Workload, { containers }: Candidates): AssumedValue[] {
  return containers.flatMap(({ id, usageBytes, processesAssumed, splitAssumed }): AssumedValue | [] => {
    const count = splitAssumed ? (workload.usage.get(id)?.processes[0]?.count ?? 1) : 1;
    if (!processesAssumed && count === 1) return [];
    const [subject, pods, equalShare] = [id, [podNameOf(id)], Math.floor(WHOLE_SHARE / count)];
    const write = ({ usage }: Draft, value: number): void => {
      const written = usage.get(id);
      const bytes = written ? usageBytesOf(written) : usageBytes;
      usage.set(id, processesAssumed ? atMostProcesses(bytes, value) : withLargestProcess(bytes, count, value));
    };
    return processesAssumed
      ? { assumption: "processes", subject, pods, assumed: 1, early: 1, late: MOST_ASSUMED_PROCESSES, write }
      : { assumption: "split", subject, pods, assumed: equalShare, early: WHOLE_SHARE, late: equalShare, write };
  });
}

/** A small process comes first, as `tini` does before a JVM. */
function withLargestProcess(totalBytes: number, count: number, share: number): Usage {
  const othersCount = count - 1;
  const othersBytes = (1 - share / WHOLE_SHARE) * totalBytes;
  const bytes = Math.floor(Math.max(SMALLEST_PROCESS_BYTES, Math.min(totalBytes / count, othersBytes / othersCount)));
  const largestBytes = totalBytes - othersCount * bytes;
  return {
    processes: [
      { name: "others", count: othersCount, bytes, burstBytes: bytes },
      { count: 1, bytes: largestBytes, burstBytes: largestBytes },
    ],
  };
}

function assumedClasses({ unknownPriorityClasses, unknownRuntimeClasses, pods: all }: Workload): AssumedValue[] {
  const ofClass = (
    assumption: Assumption,
    subject: string,
    pods: string[],
    early: number,
    late: number,
  ): AssumedValue => {
    const [names, field] = [new Set(pods), assumption === "priority" ? "priority" : "overheadMemoryBytes"];
    const write = (draft: Draft, value: number): void => {
      draft.pods = draft.pods.map((pod) => (names.has(pod.name) ? { ...pod, [field]: value } : pod));
    };
    return { assumption, subject, pods, assumed: 0, early, late, write };
  };
  return [
    ...unknownPriorityClasses.map((name) => {
      const pods = all.flatMap((pod) => (pod.priorityClassName === name ? pod.name : []));
      return ofClass("priority", name, pods, LOWEST_PRIORITY, HIGHEST_USER_PRIORITY);
    }),
    ...[...unknownRuntimeClasses].map(([name, pods]) => ofClass("overhead", name, pods, 0, GiB)),
  ];
}

export function podsNamedByRule(workload: Workload): Set<string> {
  return new Set(resolveIds(workload, Object.values(workload.expect ?? {}).flat()).map(podNameOf));
}

/**
 * The first few pods of each ranking. A pod that the rule does not name can affect the verdict only if it is among
 * these.
 */
export function leadingPods(workload: Workload, candidates: Candidates, { rankings, depth }: Sensitivity): string[] {
  return rankings(workload, candidates).flatMap((ranking) => [...new Set(ranking)].slice(0, depth));
}

export function withOnly(pods: Pod[], workload: Workload): Workload {
  const ids = pods.flatMap((pod) => pod.containers.map((container) => containerId(pod, container)));
  const usage = ids.flatMap((id) => {
    const stated = workload.usage.get(id);
    return stated ? [[id, stated] as const] : [];
  });
  return { ...workload, pods, usage: new Map(usage) };
}
