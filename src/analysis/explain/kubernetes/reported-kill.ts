import { parseBytes, QuantityError } from "../../../util/quantity.ts";

/** A kill or a node's pressure, as Kubernetes, a runtime or systemd tells of it. What the text does not give is left out. */
export interface ReportedKill {
  /** Left out where nothing was killed. systemd's result `oom-kill` is `unknown`: the kernel or systemd-oomd. */
  killer?: "kernel" | "kubelet" | "systemd-oomd" | "unknown";
  reason:
    | ("OOMKilled" | "SystemOOM" | "Evicted" | "InitOOMKilled" | "ExecOOMKilled" | "TaskOOM" | "UnitOOMKilled")
    | ("Rejected" | "OutOfmemory" | "NodePressure" | "EvictionThresholdMet");
  /** False where the text says "possibly", or that the kubelet tried. */
  isCertain?: boolean;
  node?: string;
  namespace?: string;
  pod?: string;
  container?: string;
  containerId?: string;
  /** Of systemd. */
  unit?: string;
  process?: { name: string; pid: number };
  time?: string;
  qos?: string;
  restarts?: number;
  requestBytes?: number;
  limitBytes?: number;
  /** The text shows the container's resources, and no memory limit among them. */
  hasNoLimit?: boolean;
  /** The memory limits in the pod, where the text does not name the container. */
  limits?: { container: string; limitBytes: number }[];
  /** Of an eviction: what ran low, and the containers that the kubelet names. */
  resource?: string;
  thresholdBytes?: number;
  availableBytes?: number;
  containers?: { name: string; usageBytes?: number; requestBytes?: number }[];
  /** The pod's own storage limit that it passed. The node was not short of anything. */
  storageLimit?: { of: "emptyDir" | "container" | "pod"; name?: string; bytes?: number };
  /** As NAMESPACE/POD, from the first that the kubelet would evict. */
  ranking?: string[];
  /** Of the node, such as MemoryPressure. */
  conditions?: string[];
}

export type Subject = Pick<ReportedKill, "node" | "namespace" | "pod" | "container" | "time" | "qos">;

export type ContainerFacts = Pick<
  ReportedKill,
  "container" | "restarts" | "requestBytes" | "limitBytes" | "hasNoLimit"
>;

/** Gives a kill what is known of its subject. A node's or a runtime's message is not about a pod that is described beside it. */
export function about(kill: ReportedKill, { node, time, container, ...pod }: Subject): ReportedKill {
  const isOfNode = ["SystemOOM", "NodePressure", "EvictionThresholdMet", "UnitOOMKilled", "TaskOOM"].includes(
    kill.reason,
  );
  const ofPod =
    isOfNode || (kill.pod && kill.pod !== pod.pod) ? {} : { ...pod, ...(kill.killer === "kernel" && { container }) };
  return { node, time, ...ofPod, ...withoutUnknown(kill) };
}

/** A runtime's message has no figures, so they come from the pod's containers. */
export function withLimits(kill: ReportedKill, containers: readonly ContainerFacts[]): ReportedKill {
  if (kill.reason !== "InitOOMKilled" && kill.reason !== "ExecOOMKilled") return kill;
  const own = containers.find(({ container }) => container !== undefined && container === kill.container);
  if (own) return { ...own, ...kill };
  const limits = containers.flatMap(({ container, limitBytes }) =>
    container && limitBytes !== undefined ? [{ container, limitBytes }] : [],
  );
  const limitBytes = containers.length === 1 ? containers[0]?.limitBytes : undefined;
  return { ...kill, limitBytes, ...(containers.length > 1 && limits.length > 0 && { limits }) };
}

export function withoutUnknown<Facts extends object>(facts: Facts): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined)) as Facts;
}

/** A paste may have damaged it. */
export function bytesOf(quantity: unknown): number | undefined {
  try {
    return quantity === undefined ? undefined : parseBytes(String(quantity));
  } catch (error) {
    if (error instanceof QuantityError) return undefined;
    throw error;
  }
}
