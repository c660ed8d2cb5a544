import type { QosClass } from "../kubernetes/qos.ts";

export interface CgroupIdentity {
  podUid: string | null;
  containerId: string | null;
  qos: QosClass | null;
}

const PODS_SEGMENT = /^(.*?\/[^/]*kubepods(?:\.slice)?)(\/|$)/;
const ALL_PODS_OR_A_CLASS = /^kubepods(?:[-/](?:burstable|besteffort))?(?:\.slice)?\/?$/;
const POD = /^kubepods[-/](?:(burstable|besteffort)[-/])?pod([^/.:]+)/;
/** A static pod has a hash for a UID. */
const POD_UID = /^(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})$/;
/** CRI-O's monitor has a cgroup named after the container, but runs outside it. */
const CONTAINER_ID = /(?<=[-_/:])(?<!conmon-)[0-9a-f]{64}(?=\.scope|\/|$)/g;

/** The cgroup that holds all of a node's pods, if this path lies in it. It has one name under each cgroup driver. */
export function podsCgroupOf(path: string): string | undefined {
  return PODS_SEGMENT.exec(path)?.[1];
}

/**
 * Whether the cgroup is that of all pods, of one pod or of one container. A QoS class's cgroup counts as that of all
 * pods. Undefined outside the pods' cgroup.
 */
export function podCgroupLevel(path: string): "pods" | "pod" | "container" | undefined {
  const inner = innermostPart(path);
  if (POD.test(inner)) return inner.match(CONTAINER_ID) ? "container" : "pod";
  return ALL_PODS_OR_A_CLASS.test(inner) ? "pods" : undefined;
}

export function identifyCgroup(path: string): CgroupIdentity {
  const inner = innermostPart(path);
  const [pod, qosName, escapedUid = ""] = POD.exec(inner) ?? [];
  const uid = escapedUid.replaceAll("_", "-");
  const containerId = inner.match(CONTAINER_ID)?.at(-1) ?? null;
  const named = qosName ?? ALL_PODS_OR_A_CLASS.exec(inner)?.[0] ?? "";
  let qos: QosClass | null = pod ? "Guaranteed" : null;
  if (named.includes("burstable")) qos = "Burstable";
  if (named.includes("besteffort")) qos = "BestEffort";
  return { podUid: POD_UID.test(uid) ? uid : null, containerId, qos };
}

/** A node may itself be a container or a pod, and systemd repeats the parents' names in each slice's. */
function innermostPart(path: string): string {
  return path.slice(Math.max(0, path.lastIndexOf("kubepods")));
}
