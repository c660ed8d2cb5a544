import { type Amounts, containerId, type Pod, runningContainers } from "../../kubernetes/pod.ts";
import type { Labels } from "../../manifests/labels.ts";
import type { NamedPod } from "../../manifests/name-pods.ts";
import { topOwnerOf } from "../../manifests/owners.ts";
import type { PodSource } from "../../manifests/pod-source.ts";
import type { NodeWorkload } from "../../workload/cluster-workloads.ts";
import { usageBytesOf, type Workload } from "../../workload/workload.ts";

/** What is known of a running container, and no fix changes. */
export interface ContainerFacts {
  /** NAMESPACE/POD/CONTAINER. */
  id: string;
  /** In its node's workload. */
  workloadId: string;
  name: string;
  ownerContainer: string;
  /** The same for all replicas, and for no owner of another kind. */
  runawayKey: string;
  /** Null where it turns on a PriorityClass whose value is unknown. */
  isProtected: boolean | null;
  usageBytes: number | undefined;
  processes: number | undefined;
  /** The user typed the count, which means equal processes. */
  isSplitEqually: boolean;
}

export interface AuditPod {
  pod: Pod;
  source: PodSource;
  owner: PodOwner;
  /** By container name. */
  facts: ReadonlyMap<string, ContainerFacts>;
}

export interface PodOwner {
  kind: string;
  name: string;
  namespace: string;
  /** NAMESPACE/NAME, and a key that also tells kinds apart. */
  id: string;
  key: string;
}

/** A node whose input has no mistake. */
export interface AuditNode {
  name: string;
  workload: Workload;
  allocatable: Amounts;
  pods: AuditPod[];
}

export type Selector = (labels: Labels) => boolean;

export function toAuditPods({ pods, workload }: NodeWorkload, selectors: readonly Selector[]): AuditPod[] {
  return pods.map((named) => {
    const { pod, source, identity } = named;
    const { kind, name } = topOwnerOf(source);
    const { namespace = "default" } = identity;
    const owner = { kind, name, namespace, id: `${namespace}/${name}`, key: `${namespace}/${kind}/${name}` };
    const facts = runningContainers(pod).map((container): [string, ContainerFacts] => {
      const workloadId = containerId(pod, container);
      const usage = workload?.usage.get(workloadId);
      const { requests, limits } = container.resources;
      const cannotBurst = Boolean(limits.memory) && limits.memory === requests.memory;
      return [
        container.name,
        {
          id: `${namespace}/${identity.name}/${container.name}`,
          workloadId,
          name: container.name,
          ownerContainer: `${owner.id}/${container.name}`,
          runawayKey: `${owner.key}/${container.name}`,
          isProtected:
            selectors.length > 0
              ? selectors.some((selects) => selects(source.labels))
              : cannotBurst || isProtectedByDefault(named),
          usageBytes: usage && usageBytesOf(usage),
          processes: usage
            ? usage.isCountAssumed
              ? undefined
              : usage.processes[0]?.count
            : workload?.processCounts.get(workloadId),
          isSplitEqually: usage !== undefined && !usage.isCountAssumed && !usage.isSplitAssumed,
        },
      ];
    });
    return { pod, source, owner, facts: new Map(facts) };
  });
}

function isProtectedByDefault({ pod: { priority, resources }, source }: NamedPod): boolean | null {
  const cannotBurst = Boolean(resources?.limits.memory) && resources?.limits.memory === resources?.requests.memory;
  return priority > 0 || cannotBurst || (source.unknownPriorityClass ? null : false);
}
