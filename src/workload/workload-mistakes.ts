import type { Mistake, Path } from "../input/schema-mistakes.ts";
import { didYouMean } from "../input/spelling.ts";
import { SMALLEST_PROCESS_BYTES } from "../model/contenders.ts";
import { sum } from "../model/numbers.ts";
import { containerId, effectiveMemoryLimit, longRunningContainers } from "../model/pod.ts";
import { formatBytes } from "../model/quantity.ts";
import { singleProcess, type Usage, usageBytesOf, type Workload } from "../model/workload.ts";
import { findPodMistakes } from "./pod-mistakes.ts";

const MOST_IDS_LISTED = 8;

/** What is wrong between the parts of a workload that are each well formed. */
export function findWorkloadMistakes(workload: Workload): Mistake[] {
  const limits = new Map(
    workload.pods.flatMap((pod) =>
      longRunningContainers(pod).map(
        (container) => [containerId(pod, container), effectiveMemoryLimit(pod, container)] as const,
      ),
    ),
  );
  const checkId = (id: string, path: Path): Mistake[] => {
    if (limits.has(id)) return [];
    const ids = [...limits.keys()];
    const hint = didYouMean(id, ids) || `; there are ${ids.slice(0, MOST_IDS_LISTED).join(", ")}`;
    return [{ path, message: `${id} is no long-running container${hint}` }];
  };
  const { survives = [], victim = [] } = workload.expect ?? {};
  return [
    ...podMistakes(workload),
    ...[...workload.usage].flatMap(([id, usage]) => [
      ...checkId(id, ["usage", id]),
      ...usageFaults(usage, limits.get(id)).map((message) => ({ path: ["usage", id], message })),
    ]),
    ...survives.flatMap((id, index) => checkId(id, ["expect", "survives", index])),
    ...victim.flatMap((id, index) => [
      ...checkId(id, ["expect", "victim", index]),
      ...(survives.includes(id)
        ? [{ path: ["expect", "victim", index], message: `${id} is also expected to survive` }]
        : []),
    ]),
  ];
}

function podMistakes({ pods, usage }: Workload): Mistake[] {
  const seen = new Set<string>();
  return pods.flatMap((pod, index) => {
    const mistakes = findPodMistakes(pod).map(({ path, message }) => ({
      path: ["pods", index, "spec", ...path],
      message,
    }));
    if (seen.has(pod.name))
      mistakes.push({ path: ["pods", index, "metadata", "name"], message: `there is already a pod ${pod.name}` });
    seen.add(pod.name);
    const limitBytes = pod.resources?.limits.memory;
    const usedBytes = sum(
      pod.containers.map((container) => usageBytesOf(usage.get(containerId(pod, container)) ?? singleProcess(0))),
    );
    if (limitBytes && usedBytes > limitBytes) {
      const message = `the containers use ${formatBytes(usedBytes)} together, which is above this limit`;
      mistakes.push({ path: ["pods", index, "spec", "resources", "limits", "memory"], message });
    }
    return mistakes;
  });
}

function usageFaults(usage: Usage, limitBytes: number | undefined): string[] {
  const bytes = sum(usage.processes.map((spec) => spec.count * spec.bytes));
  const burstBytes = usageBytesOf(usage);
  const processes = sum(usage.processes.map(({ count }) => count));
  const faults: string[] = [];
  if (burstBytes < bytes) faults.push(`burstTo, ${formatBytes(burstBytes)}, is below memory, ${formatBytes(bytes)}`);
  if (limitBytes && burstBytes > limitBytes)
    faults.push(`${formatBytes(burstBytes)} is above the container's limit of ${formatBytes(limitBytes)}`);
  if (burstBytes / processes < SMALLEST_PROCESS_BYTES) {
    faults.push(
      `each process would hold ${formatBytes(burstBytes / processes)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`,
    );
  }
  return faults;
}
