import { formatBytes } from "../util/quantity.ts";
import type { Plan } from "./plan.ts";

export const NO_KUBELET = "no kubelet";

/** How the node got its size, and whether a kubelet took part. */
export function describeMethod(plan: Plan): string {
  return `${describeSizing(plan)}${plan.withoutKubelet ? `, ${NO_KUBELET}` : ""}`;
}

function describeSizing({ method, factor, domain, trigger, podsLimitBytes }: Plan): string {
  const total = formatBytes(domain.totalBytes);
  if (method === "cut-down") return `cut down to ${total}`;
  if (factor === undefined)
    return domain.kind === "pods" && podsLimitBytes === undefined ? `${method}, as a cgroup of ${total}` : method;
  const written = factor < 0.1 ? `1/${Number((1 / factor).toPrecision(4))}` : String(Number(factor.toPrecision(4)));
  return `${method}, ${trigger.kind === "eviction" ? "sizes" : "usage"} x${written} in ${total}`;
}
