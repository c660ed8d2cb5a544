import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { GUARANTEED_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { podCpuRequest, podMemoryRequest } from "../../kubernetes/pod.ts";
import { applyChange, type ResourceChange } from "../../plan/fix/resource-change.ts";
import { freeBytesOf } from "../../plan/runaway/workload-node.ts";
import { sum } from "../../util/numbers.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { oomTotalBytes } from "../../workload/workload.ts";
import type { AuditNode, AuditPod } from "./audit-node.ts";
import type { Runaway } from "./case.ts";
import { type Lead, Scenario } from "./scenario.ts";
import { type ScoredContainer, scorePod } from "./scored-container.ts";

/** A node under one formula, as it is or after some fixes. Fixes keep the order of its containers. */
export interface NodeModel {
  node: AuditNode;
  formula: Formula;
  containers: readonly ScoredContainer[];
  requested: { memory: number; cpu: number };
  best: Scenario;
  worst: Scenario;
}

export function modelNode(node: AuditNode, formula: Formula): NodeModel {
  const { workload, pods } = node;
  const containers = pods.flatMap((audited) => scorePod(audited, audited.pod, formula, workload));
  const setting = {
    totals: [...new Set([oomTotalBytes(workload), oomTotalBytes(workload) - workload.reservedBytes])],
    freeBytes: freeBytesOf(workload, sum(containers.map(({ usageBytes }) => usageBytes))),
  };
  return {
    node,
    formula,
    containers,
    requested: { memory: sum(workload.pods.map(podMemoryRequest)), cpu: sum(workload.pods.map(podCpuRequest)) },
    best: new Scenario(containers, { ...setting, case: "best" }),
    worst: new Scenario(containers, { ...setting, case: "worst" }),
  };
}

/** `pods` are all that one owner has on the node, and no earlier change is to them. */
export function withChange(
  model: NodeModel,
  pods: readonly [AuditPod, ...AuditPod[]],
  change: ResourceChange,
): NodeModel {
  const { node, formula, best, worst } = model;
  const containers = [...model.containers];
  const requested = { ...model.requested };
  const changed: ScoredContainer[] = [];
  for (const audited of pods) {
    const pod = applyChange(audited.pod, change);
    const scored = scorePod(audited, pod, formula, node.workload);
    containers.splice(
      containers.findIndex((one) => one.pod === audited),
      scored.length,
      ...scored,
    );
    changed.push(...scored);
    requested.memory += podMemoryRequest(pod) - podMemoryRequest(audited.pod);
    requested.cpu += podCpuRequest(pod) - podCpuRequest(audited.pod);
  }
  return {
    node,
    formula,
    containers,
    requested,
    best: best.withChanged(containers, changed),
    worst: worst.withChanged(containers, changed),
  };
}

/** The runaways that it dies before, whatever the figures that are missing. */
export function sureLeadsOf(
  { best }: NodeModel,
  container: ScoredContainer,
  { among, processBytes = largestProcessBytes(container) }: { among?: readonly Runaway[]; processBytes?: number } = {},
): Lead[] {
  return container.side === "within"
    ? best.leadsOf(container, processBytes, among).filter(({ isAtEveryTotal }) => isAtEveryTotal)
    : [];
}

/** No figure bears on that at -997, since no runaway's value is below 3. */
export function outlivesRunaways(worst: Scenario, container: ScoredContainer, among?: readonly Runaway[]): boolean {
  if (container.oomScoreAdj === GUARANTEED_ADJ) return true;
  return container.side !== null && worst.leadsOf(container, largestProcessBytes(container), among).length === 0;
}

/** In the split that is worst for it. */
export function largestProcessBytes({ usageBytes, facts: { processes = 1, isSplitEqually } }: ScoredContainer): number {
  return isSplitEqually ? usageBytes / processes : usageBytes - (processes - 1) * SMALLEST_PROCESS_BYTES;
}
