import type { Findings } from "../input/findings.ts";
import { sum } from "../model/numbers.ts";
import { containerId, runningContainers } from "../model/pod.ts";
import { formatBytes } from "../model/quantity.ts";
import { type DomainKind, type Usage, usageBytesOf } from "../model/workload.ts";
import type { NamedPod } from "./name-pods.ts";
import type { StatedUsage } from "./read-usage.ts";

/** Any closer to its limit, a container might die before its burst. */
const LARGEST_STEADY_SHARE = 0.9;

/** Refuses usage that a limit rules out, and tells whether any container is stated above its own. */
export function checkLimits(
  pods: readonly NamedPod[],
  stated: ReadonlyMap<string, StatedUsage>,
  domain: DomainKind,
  findings: Findings,
): { overruns: boolean } {
  let overruns = false;
  for (const { pod, source } of pods) {
    const held = runningContainers(pod).map((container) => {
      const { usage, field } = stated.get(containerId(pod, container)) ?? {};
      if (!usage || !field) return 0;
      const limitBytes = container.resources.limits.memory;
      if (!limitBytes || usageBytesOf(usage) <= limitBytes) return usageBytesOf(usage);
      overruns = true;
      const fault = overrunFault(usage, limitBytes, domain);
      if (fault) findings.refuse(field, fault);
      return limitBytes;
    });
    const podLimitBytes = pod.resources?.limits.memory;
    if (podLimitBytes && sum(held) > podLimitBytes) {
      findings.refuse(
        source.specField.at("resources", "limits", "memory"),
        `the containers use ${formatBytes(sum(held))} together, which is above this limit`,
      );
    }
  }
  return { overruns };
}

function overrunFault(usage: Usage, limitBytes: number, domain: DomainKind): string | undefined {
  const limit = `the container's limit of ${formatBytes(limitBytes)}`;
  if (domain !== "container")
    return `${formatBytes(usageBytesOf(usage))} is above ${limit}, which only a workload with domain: container allows`;
  const steadyBytes = sum(usage.processes.map(({ count, bytes }) => count * bytes));
  if (steadyBytes <= LARGEST_STEADY_SHARE * limitBytes) return undefined;
  return `only burstTo may pass ${limit}; memory is ${formatBytes(steadyBytes)} and must be at most ${100 * LARGEST_STEADY_SHARE}% of it`;
}
