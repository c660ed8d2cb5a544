import { parseBytes, QuantityError } from "../../../util/quantity.ts";

/** A kill as Kubernetes tells of it. What the text does not give is left out. */
export interface ReportedKill {
  killer: "kernel" | "kubelet";
  /** Kubernetes' own word for it. */
  reason: "OOMKilled" | "SystemOOM" | "Evicted";
  node?: string;
  namespace?: string;
  pod?: string;
  container?: string;
  process?: { name: string; pid: number };
  time?: string;
  qos?: string;
  restarts?: number;
  requestBytes?: number;
  limitBytes?: number;
  /** The text shows the container's resources, and no memory limit among them. */
  hasNoLimit?: boolean;
  /** Of an eviction: what ran low, and the containers that the kubelet names. */
  resource?: string;
  thresholdBytes?: number;
  availableBytes?: number;
  containers?: { name: string; usageBytes?: number; requestBytes?: number }[];
}

export type Subject = Pick<ReportedKill, "node" | "namespace" | "pod" | "time" | "qos">;

const EVICTION = /The node was low on resource: \[?([\w-]+)/;
const THRESHOLD = /Threshold quantity: (\S+), available: (\S+?)\.(?: |$)/;
const CONSUMER = /Container (\S+) was using (\S+), (?:request is|which exceeds its request of) (\S+?)[,.](?: |$|")/g;
const SYSTEM_OOM = /System OOM encountered(?:, victim process: (.{1,32}?), pid: (\d{1,7}))?/;

export const TELLS_OF_A_KILL = /low on resource|System OOM/;

/** The message of an Event or of a Pod's status, in the wording of any release. */
export function readMessage(message: string, subject: Subject): ReportedKill | undefined {
  const resource = EVICTION.exec(message)?.[1];
  if (resource) {
    const [, threshold, available] = THRESHOLD.exec(message) ?? [];
    const containers = [...message.matchAll(CONSUMER)].map(([, name = "", usage, request]) => ({
      name,
      usageBytes: bytesOf(usage),
      requestBytes: bytesOf(request),
    }));
    const figures = { thresholdBytes: bytesOf(threshold), availableBytes: bytesOf(available) };
    return { killer: "kubelet", reason: "Evicted", ...subject, resource, ...figures, containers };
  }
  const [systemOom, name, pid] = SYSTEM_OOM.exec(message) ?? [];
  if (!systemOom) return undefined;
  const process = name === undefined ? undefined : { name, pid: Number(pid) };
  return { killer: "kernel", reason: "SystemOOM", node: subject.node, time: subject.time, process };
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
