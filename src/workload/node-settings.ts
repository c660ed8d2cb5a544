import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, fieldAt, isMapping } from "../input/field.ts";
import { featuresOf, minorOf } from "../kubernetes/kubelet-version.ts";
import type { NodeSize } from "../manifests/node-object.ts";
import type { NodePods } from "../manifests/node-pods.ts";
import { warnAboutSize } from "../manifests/pod-warnings.ts";
import { isOutside } from "../model/kill.ts";
import { formatBytes, MiB } from "../util/quantity.ts";
import { listSome } from "../util/spelling.ts";
import { reservedBytesOf } from "./kubelet-memory.ts";
import type { Workload } from "./workload.ts";
import type { Outline } from "./workload-schema.ts";

const SMALLEST_SIZE_BYTES = MiB;

type NodeSettings = Pick<
  Workload,
  | "nodeMemoryBytes"
  | "nodeMemorySource"
  | "domain"
  | "podsLimitBytes"
  | "groupKill"
  | "reservedBytes"
  | "swapBytes"
  | "kubelet"
  | "kubeletMemory"
  | "kubernetesVersion"
  | "nodeKubeletMinor"
>;

/** `--node-memory` overrides the workload file, and the file overrides a Node object. */
export function readNodeSettings(
  outline: Outline,
  document: Field,
  {
    nodeMemory: overrideBytes,
    kubernetesVersion,
    isLive,
  }: { nodeMemory?: number; kubernetesVersion?: string; isLive: boolean },
  nodePods: NodePods,
  diagnostics: Diagnostics,
): NodeSettings & { isDomainOpen: boolean } {
  const kubelet = featuresOf(kubernetesVersion ?? nodePods.node?.kubeletVersion);
  const nodeKubeletMinor = minorOf(nodePods.node?.kubeletVersion ?? "");
  const { memory, swap, podsLimit, kubelet: kubeletMemory, groupKill = kubelet.hasGroupKill } = outline.node ?? {};
  const [memoryField, limitField] = [document.at("node", "memory"), document.at("node", "podsLimit")];
  const sizeOf = (bytes: number | undefined, field: Field): NodeSize | undefined =>
    bytes === undefined ? undefined : { bytes, field };
  const size =
    sizeOf(overrideBytes, fieldAt("--node-memory", undefined, ["the node's size"])) ??
    sizeOf(memory, memoryField) ??
    nodePods.node?.size;
  const isWrittenWrong = memoryField.value !== undefined || !isMapping(document.at("node").value ?? {});
  if (!size && !isWrittenWrong && !nodePods.unreadable.includes(""))
    diagnostics.refuse(memoryField, `is missing; ${waysToGiveSize(outline, nodePods)}`);
  for (const { bytes, field } of [
    size ?? [],
    sizeOf(podsLimit, limitField) ?? [],
    sizeOf(swap || undefined, document.at("node", "swap")) ?? [],
  ].flat()) {
    warnAboutSize(field, diagnostics);
    if (bytes < SMALLEST_SIZE_BYTES)
      diagnostics.refuse(field, `${formatBytes(bytes)} is too small; write it like 16Gi`);
  }
  if (size && podsLimit !== undefined && podsLimit > size.bytes)
    diagnostics.refuse(
      limitField,
      `${formatBytes(podsLimit)} is above the node's ${formatBytes(size.bytes)} (${size.field.place})`,
    );

  const statedReservedBytes = reservedBytesOf(kubeletMemory ?? {});
  if (statedReservedBytes !== undefined && podsLimit !== undefined)
    diagnostics.refuse(limitField, "the reservations in node.kubelet also set the pods' limit; give only one of them");
  if (size && (statedReservedBytes ?? 0) >= size.bytes)
    diagnostics.refuse(
      document.at("node", "kubelet"),
      `the reservations leave nothing of the node's ${formatBytes(size.bytes)}`,
    );

  const hasLimit = limitField.value !== undefined;
  const domain = outline.domain ?? (hasLimit ? "pods" : "node");
  if (domain === "pods" && !hasLimit) diagnostics.refuse(document.at("domain"), "pods needs node.podsLimit");
  if (domain !== "pods" && hasLimit) diagnostics.refuse(limitField, `goes only with domain: pods, not ${domain}`);
  const isDomainStated =
    outline.domain !== undefined ||
    hasLimit ||
    Object.values(outline.expect ?? {})
      .flat()
      .some(isOutside);
  return {
    nodeMemoryBytes: size?.bytes ?? 0,
    nodeMemorySource: size?.field.place ?? "",
    domain,
    ...(podsLimit !== undefined && { podsLimitBytes: podsLimit }),
    reservedBytes: isDomainStated && !isLive ? 0 : (statedReservedBytes ?? nodePods.node?.reservedBytes ?? 0),
    ...(kubeletMemory && { kubeletMemory }),
    swapBytes: swap ?? nodePods.node?.swapBytes ?? 0,
    kubelet,
    ...(kubernetesVersion && { kubernetesVersion }),
    ...(nodeKubeletMinor !== undefined && { nodeKubeletMinor }),
    groupKill,
    isDomainOpen: !isDomainStated,
  };
}

function waysToGiveSize({ manifests }: Outline, { nodeNames }: NodePods): string {
  if (!manifests) return "give the node's size, such as 16Gi";
  const choice = nodeNames.length > 1 ? `, or choose a Node with --node: ${listSome(nodeNames)}` : "";
  return `give --node-memory, or add the pods' Node from kubectl get node NAME -o yaml${choice}`;
}
