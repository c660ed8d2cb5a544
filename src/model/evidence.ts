import type { Plan } from "./plan.ts";

/** The node as it described itself. */
export interface NodeFacts {
  capacityBytes: number;
  kernel: string;
  kubelet: string;
  runtime: string;
  platform: string;
  bootId: string;
  /** Of a node in a container, which shares its kernel. Its cgroup paths hold this id. */
  containerId?: string;
  /** What that shared kernel has. */
  swapBytes?: number;
}

/** The name under which one process of a planned group ran. */
export interface NamedProcess {
  name: string;
  group: string;
}

/** What the cluster gave a container before the helper touched it. */
export interface Assignment {
  container: string;
  qos: string;
  oomScoreAdj: number;
}

export interface ContainerStatus {
  container: string;
  state: "running" | "waiting" | "terminated";
  reason: string | null;
  exitCode: number | null;
}

/** A pod's memory as the kubelet measured it before the pressure. */
export interface WorkingSet {
  pod: string;
  bytes: number;
}

/** The kubelet's own event. */
export interface Eviction {
  pod: string;
  message: string;
}

export const SQUEEZE_ENDS = ["kill", "cap", "deadline", "unlimited", "crowded", "failure"] as const;
export type SqueezeEnd = (typeof SQUEEZE_ENDS)[number];

/** All that one trial saw. It holds no judgement. */
export interface Evidence {
  startedAt: string;
  seconds: number;
  /** Orders the starts of pods and containers. */
  startSeed?: number;
  node: NodeFacts;
  processes: NamedProcess[];
  assignments: Assignment[];
  /** Under `--formula kubelet`: the plan made from those scores, before anything was loaded. */
  plan?: Plan;
  workingSets?: WorkingSet[];
  /** In the kubelet's order. */
  evictions?: Eviction[];
  /** Why the filler stopped, each time that it ran. */
  squeezes: SqueezeEnd[];
  statuses: ContainerStatus[];
  /** What cut the protocol short, if anything did. */
  failure: string | null;
  kernelLog: string;
}
