import type { Diagnostics } from "../input/diagnostics.ts";
import type { TestedDomain } from "../kernel/oom-domain.ts";
import { containerId, runningContainers } from "../kubernetes/pod.ts";
import type { NamedPod } from "../manifests/name-pods.ts";
import { sum } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import type { StatedUsage } from "./read-usage.ts";
import { type Usage, usageBytesOf } from "./workload.ts";

/** Any closer to its limit, a container might die before its burst. */
const LARGEST_STEADY_SHARE = 0.9;

/** Refuses usage that a limit rules out, and tells whether any container is stated above its own. */
export function checkLimits(
  pods: readonly NamedPod[],
  stated: ReadonlyMap<string, StatedUsage>,
  domain: TestedDomain,
  diagnostics: Diagnostics,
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
      if (fault) diagnostics.refuse(field, fault);
      return limitBytes;
    });
    const podLimitBytes = pod.resources?.limits.memory;
    if (podLimitBytes && sum(held) > podLimitBytes) {
      diagnostics.refuse(
        source.specField.at("resources", "limits", "memory"),
        `the containers use ${formatBytes(sum(held))} together, which is above this limit`,
      );
    }
  }
  return { overruns };
}

function overrunFault(usage: Usage, limitBytes: number, domain: TestedDomain): string | undefined {
  const limit = `the container's limit of ${formatBytes(limitBytes)}`;
  if (domain !== "container")
    return `${formatBytes(usageBytesOf(usage))} is above ${limit}, where the kernel would kill it. Only a workload with domain: container allows that`;
  const steadyBytes = sum(usage.processes.map(({ count, bytes }) => count * bytes));
  if (steadyBytes <= LARGEST_STEADY_SHARE * limitBytes) return undefined;
  return `only burstTo may exceed ${limit}; memory is ${formatBytes(steadyBytes)} and must be at most ${100 * LARGEST_STEADY_SHARE}% of it`;
}
