import { cgroupLevel } from "../kernel-log/cgroup-path.ts";
import type { OomEvent } from "../kernel-log/oom-event.ts";

export type Mechanism = "node" | "pods" | "container" | "other";

const PLACES: Record<Mechanism, string> = {
  node: "for want of memory on the whole node",
  pods: "at the limit of the pods' cgroup",
  container: "at a container's own limit",
  other: "at a limit outside the pods",
};

/** Where memory ran out. */
export function mechanismOf({ constraint, limitCgroup }: OomEvent): Mechanism | null {
  if (constraint === null || (constraint === "memcg" && limitCgroup === null)) return null;
  if (constraint === "global") return "node";
  return constraint === "memcg" ? cgroupLevel(limitCgroup ?? "") : "other";
}

export function describeMechanism(mechanism: Mechanism): string {
  return PLACES[mechanism];
}
