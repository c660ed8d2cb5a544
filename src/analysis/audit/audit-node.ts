// One node of the cluster as the model takes it, with the names and the protection of its containers.

import type { Field } from "../../input/field.ts";
import {
  effectiveMemoryLimit,
  memoryRequestWithShare,
  type Pod,
  podLevelShareBytes,
  totalMemoryRequest,
} from "../../kubernetes/pod.ts";
import { qosClass } from "../../kubernetes/qos.ts";
import type { Labels } from "../../manifests/labels.ts";
import type { NamedPod } from "../../manifests/name-pods.ts";
import { CONTROLLER_KINDS } from "../../manifests/object-schemas.ts";
import { topOwnerOf } from "../../manifests/owners.ts";
import type { PodSource } from "../../manifests/pod-source.ts";
import type { Node, NodeContainer } from "../../model/node.ts";
import { sum } from "../../util/numbers.ts";
import type { NodeWorkload } from "../../workload/cluster-workloads.ts";
import { containersOf, nodeOf, systemBytesOf } from "../../workload/model-node.ts";
import type { AuditedContainer, AuditedNode, Location } from "./audit-result.ts";
import { findWhatRunsOutFirst } from "./reservations.ts";

export interface PodOwner {
  kind: string;
  name: string;
  namespace: string;
  /** NAMESPACE/NAME. */
  id: string;
  /** The same for the pods that one fix changes: all of a controller's, or those of one of an operator's templates. */
  key: string;
}

export interface AuditContainer extends NodeContainer {
  source: PodSource;
  owner: PodOwner;
  described: AuditedContainer;
  /** Null where that depends on a PriorityClass whose value is unknown. */
  isProtected: boolean | null;
}

export interface AuditNode extends NodeWorkload {
  described: AuditedNode;
  containers: AuditContainer[];
  /** Absent if the node's input has mistakes, or the node has no pod. */
  model: Node<AuditContainer> | undefined;
}

export type Selector = (labels: Labels) => boolean;

export function toAuditNode(read: NodeWorkload, selectors: readonly Selector[]): AuditNode {
  const { name, node, workload, pods: named, mistakes } = read;
  const model = workload && nodeOf(workload, named);
  const pods = named.map((one, index) => ({
    pod: one.pod,
    containers: toAuditContainers(one, model?.pods[index]?.containers ?? containersOf(one.pod), selectors),
  }));
  const containers = pods.flatMap((pod) => pod.containers);
  const systemBytes = (workload && systemBytesOf(workload)) ?? null;
  const memory = {
    capacityBytes: workload?.nodeMemoryBytes ?? node?.size?.bytes ?? null,
    reservedBytes: node?.statesAllocatable && node.size ? node.reservedBytes : null,
    systemBytes,
    systemBytesIsLowerBound:
      systemBytes !== null && (workload?.systemBytes ?? workload?.measuredNode?.systemBytes) === undefined,
    hugePageBytes: node?.hugePageBytes ?? 0,
  };
  const described: AuditedNode = {
    name,
    ...memory,
    runsOutFirst: findWhatRunsOutFirst(memory),
    oomScores: workload?.measuredNode?.oomScores ?? null,
    pods: pods.length,
    requestedBytes: totalMemoryRequest(pods.map(({ pod }) => pod)),
    usedBytes: sum(containers.map(({ usual, isWaiting }) => (isWaiting ? 0 : (usual?.resident.estimate ?? 0)))),
    containers: containers.map((one) => one.described),
    predictions: [],
    mistakes,
  };
  return { ...read, described, containers, model: model && { ...model, pods } };
}

function toAuditContainers(
  { pod, source, identity }: NamedPod,
  containers: readonly NodeContainer[],
  selectors: readonly Selector[],
): AuditContainer[] {
  const { kind, name } = topOwnerOf(source);
  const { namespace = "default" } = identity;
  const template = CONTROLLER_KINDS.has(kind) ? "" : source.templateKey;
  const owner = { kind, name, namespace, id: `${namespace}/${name}`, key: `${namespace}/${kind}/${name}/${template}` };
  const [qos, shareBytes] = [qosClass(pod), podLevelShareBytes(pod)];
  const specs = new Map(pod.containers.map((spec) => [spec.name, spec]));
  const { beforeChange } = source;
  const isProtected = protectionIn(pod, source, selectors);
  const wasProtected =
    beforeChange && protectionIn(beforeChange, { labels: source.labelsBeforeChange ?? source.labels }, selectors);
  return containers.flatMap((container) => {
    const spec = specs.get(container.name);
    if (!spec) return [];
    const protection = wasProtected?.(spec.name) || isProtected(spec.name);
    const described = {
      id: `${namespace}/${identity.name}/${spec.name}`,
      ownerContainer: `${owner.id}/${spec.name}`,
      qos,
      requestBytes: memoryRequestWithShare(spec, shareBytes),
      limitBytes: effectiveMemoryLimit(pod, spec) ?? null,
      usageBytes: container.peak?.resident.estimate ?? null,
      processes: container.processes ?? null,
      isProtected: protection === true,
    };
    return Object.assign(container, { source, owner, described, isProtected: protection });
  });
}

/** NAMESPACE/OWNER/CONTAINER, which is the same in every replica. */
export function ownerContainerOf(source: PodSource, container: string): string {
  return `${source.identity.namespace ?? "default"}/${topOwnerOf(source).name}/${container}`;
}

/** Whether each container of a pod is protected, by its name. */
export function protectionIn(
  pod: Pod,
  { labels, unknownPriorityClass }: Pick<PodSource, "labels" | "unknownPriorityClass">,
  selectors: readonly Selector[],
): (container: string) => boolean | null {
  const forAll = (answer: boolean | null) => (): boolean | null => answer;
  if (selectors.length > 0) return forAll(selectors.some((selects) => selects(labels)));
  if (unknownPriorityClass) return forAll(null);
  const cannotBurst = ({ resources }: Pick<Pod, "resources">): boolean =>
    Boolean(resources?.limits.memory) && resources?.limits.memory === resources?.requests.memory;
  if (pod.priority !== 0 || cannotBurst(pod)) return forAll(pod.priority >= 0);
  const names = new Set(pod.containers.filter(cannotBurst).map(({ name }) => name));
  return (name) => names.has(name);
}

const containerFields = new WeakMap<PodSource, Map<unknown, Field>>();

/** Where a container's resources are stated. Null for a pod that came from an API server. */
export function locate({ source, name }: Pick<AuditContainer, "source" | "name">): Location | null {
  const { specField } = source;
  const fields =
    containerFields.get(source) ??
    new Map(
      [...specField.at("containers").items(), ...specField.at("initContainers").items()].map((field) => [
        field.at("name").value,
        field,
      ]),
    );
  containerFields.set(source, fields);
  const { place } = fields.get(name)?.at("resources") ?? specField;
  const [, file = place, line] = /^(.*?):(\d+)(?::\d+)?$/.exec(place) ?? [];
  return /^(context |standard input)/.test(file) ? null : { file, line: line ? Number(line) : null };
}
