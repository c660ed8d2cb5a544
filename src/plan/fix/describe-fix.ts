import { type Pod, podCpuRequest } from "../../kubernetes/pod.ts";
import { exactQuantity } from "../../util/quantity.ts";
import type { Fix } from "./list-fixes.ts";
import { applyChange } from "./resource-change.ts";

/** What to do to a pod, as an order that starts in lower case. */
export function describeFix({ kind, change }: Fix, pod: Pod): string {
  const fixed = applyChange(pod, change);
  if (kind === "guaranteed") return describeGuaranteed(pod, fixed);
  const parts = fixed.containers.flatMap(({ name, resources: { requests, limits } }, index) => {
    if (!change.has(name)) return [];
    const hasNewLimit = limits.memory !== pod.containers[index]?.resources.limits.memory;
    return `${exactQuantity(requests.memory ?? 0)} for ${name}${hasNewLimit ? ", with a limit to match" : ""}`;
  });
  const podRequest = fixed.resources?.requests.memory;
  const forPod =
    podRequest && podRequest !== pod.resources?.requests.memory ? [`${exactQuantity(podRequest)} for the pod`] : [];
  return `request ${[...parts, ...forPod].join(", and ")}`;
}

function describeGuaranteed(pod: Pod, fixed: Pod): string {
  const lacking = (resource: "memory" | "cpu"): string[] =>
    fixed.containers.flatMap(({ name, resources: { limits } }, index) => {
      const amount = resource === "cpu" ? `${limits.cpu}m` : exactQuantity(limits.memory ?? 0);
      return pod.containers[index]?.resources.limits[resource] ? [] : `${amount} for ${name}`;
    });
  const addedMillicores = podCpuRequest(fixed) - podCpuRequest(pod);
  const parts = [
    lacking("memory").length > 0 && `new memory limits (${lacking("memory").join(", ")})`,
    lacking("cpu").length > 0 && `new CPU limits, which throttle (${lacking("cpu").join(", ")})`,
    addedMillicores > 0 && `${addedMillicores}m more CPU requested for each pod`,
  ].filter(Boolean);
  return `make the pod Guaranteed, with ${["requests equal to limits", ...parts].join(" and ")}`;
}
