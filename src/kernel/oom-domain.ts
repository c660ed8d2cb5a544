import { podCgroupLevel, podsCgroupOf } from "./cgroup-path.ts";
export type Constraint = "global" | "memcg" | "cpuset" | "mempolicy";

/** The domains in which a trial can make memory run out. */
export const TESTED_DOMAINS = ["node", "pods", "container"] as const;
export type TestedDomain = (typeof TESTED_DOMAINS)[number];

/** Where memory ran out, and so whose processes the kernel chose from. `node-cgroup` holds a whole node, as on kind. */
export type OomDomain = TestedDomain | "pod" | "node-cgroup" | "cgroup" | "numa" | "unknown";

interface ReportedLimit {
  constraint: Constraint | null;
  isAtCgroupLimit: boolean | null;
  limitCgroup: string | null;
  victimCgroup: string | null;
}

export function oomDomainOf({ constraint, isAtCgroupLimit, limitCgroup, victimCgroup }: ReportedLimit): OomDomain {
  if (constraint === null) return isAtCgroupLimit ? "cgroup" : "unknown";
  if (constraint === "global") return "node";
  if (constraint !== "memcg") return "numa";
  if (limitCgroup === null) return "cgroup";
  return podCgroupLevel(limitCgroup) ?? (podsCgroupOf(victimCgroup ?? "") ? "node-cgroup" : "cgroup");
}

/** A pod of one container has that container's limit, and the kernel may name either cgroup. */
export function toTestedDomain(domain: OomDomain): TestedDomain | "other" {
  return domain === "pod" ? "container" : (TESTED_DOMAINS.find((tested) => tested === domain) ?? "other");
}

const PHRASES: Record<TestedDomain | "other", string> = {
  node: "for want of memory on the whole node",
  pods: "at the limit of the pods' cgroup",
  container: "at a container's own limit",
  other: "at a limit outside the pods",
};

export function describeDomain(domain: TestedDomain | "other"): string {
  return PHRASES[domain];
}
