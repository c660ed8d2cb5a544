import { effectiveMemoryLimit, effectiveMemoryRequest, totalMemoryRequest } from "../../kubernetes/pod.ts";
import { qosClass } from "../../kubernetes/qos.ts";
import { kernelTriggerOf } from "../../plan/triggers/choose-trigger.ts";
import { sum } from "../../util/numbers.ts";
import { listCandidates } from "../../workload/candidates.ts";
import type { NodeWorkload } from "../../workload/cluster-workloads.ts";
import type { AuditPod } from "./audit-node.ts";
import type { AuditedContainer, AuditedNode, NodePrediction } from "./audit-result.ts";
import type { NodeModel } from "./node-model.ts";

/** With no predictions yet. */
export function describeNode({ name, node, workload, mistakes }: NodeWorkload, pods: readonly AuditPod[]): AuditedNode {
  const containers = pods.flatMap(({ pod, facts }) =>
    pod.containers.flatMap((container): AuditedContainer[] => {
      const own = facts.get(container.name);
      if (!own) return [];
      return [
        {
          id: own.id,
          ownerContainer: own.ownerContainer,
          qos: qosClass(pod),
          requestBytes: effectiveMemoryRequest(pod, container),
          limitBytes: effectiveMemoryLimit(pod, container) ?? null,
          usageBytes: own.usageBytes ?? null,
          processes: own.processes ?? null,
          isProtected: own.isProtected === true,
        },
      ];
    }),
  );
  return {
    name,
    capacityBytes: workload?.nodeMemoryBytes ?? node?.size?.bytes ?? null,
    pods: pods.length,
    requestedBytes: totalMemoryRequest(pods.map(({ pod }) => pod)),
    usedBytes: sum(containers.map(({ usageBytes }) => usageBytes ?? 0)),
    containers,
    predictions: [],
    mistakes,
  };
}

/** The kill order is the one that `predict` gives. */
export function predictNode(model: NodeModel, counts: NodePrediction["counts"]): NodePrediction {
  const { workload } = model.node;
  const ids = new Map(model.containers.map(({ id, facts }) => [id, facts.id]));
  const ranked = kernelTriggerOf(workload).rank(workload, listCandidates(workload, model.formula));
  const { runaways } = model.best;
  const idsOf = (some: typeof runaways): string[] =>
    some.flatMap(({ replicas }) => replicas.map(({ scored }) => scored.facts.id));
  return {
    formula: model.formula.name,
    killOrder: ranked.map(({ item }) => ids.get(item.container) ?? item.container),
    oomScoreAdjs: ranked.map(({ item }) => item.oomScoreAdj),
    badnessBytes: ranked.map(({ badness }) => badness),
    runaways: idsOf(runaways),
    exemptRunaways: idsOf(runaways.filter(({ isExempt }) => isExempt)),
    counts,
  };
}
