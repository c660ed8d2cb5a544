import { formatBytes } from "../util/quantity.ts";
import type { Plan } from "./plan.ts";

/** How the node got its size, with the factor if there is one. */
export function describeMethod({ method, factor, domain, trigger }: Plan): string {
  if (factor === undefined) return method;
  const written = factor < 0.1 ? `1/${Number((1 / factor).toPrecision(4))}` : String(Number(factor.toPrecision(4)));
  return `${method}, ${trigger.kind === "eviction" ? "sizes" : "usage"} x${written} in ${formatBytes(domain.totalBytes)}`;
}
