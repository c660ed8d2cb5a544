import type { Formula } from "../../kubernetes/formulas/formula.ts";
import type { RequestSide } from "../../kubernetes/inversion.ts";
import { podOomScoreAdjs } from "../../kubernetes/oom-score-adj.ts";
import { effectiveMemoryRequest, type Pod } from "../../kubernetes/pod.ts";
import { roomUnderLimits } from "../../plan/runaway/workload-node.ts";
import { sum } from "../../util/numbers.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { requestSides } from "../../workload/expectation.ts";
import type { Workload } from "../../workload/workload.ts";
import type { AuditPod, ContainerFacts } from "./audit-node.ts";

/** A container under one formula. An unknown usage is at its least. */
export interface ScoredContainer {
  /** In its node's workload. */
  id: string;
  facts: ContainerFacts;
  pod: AuditPod;
  oomScoreAdj: number;
  requestBytes: number;
  usageBytes: number;
  roomBytes: number;
  /** With nothing taken from a pod-level limit by the other containers, which may die. */
  mostRoomBytes: number;
  /** Null where it turns on a usage that is unknown. */
  side: RequestSide | null;
}

/** `pod` is the audited one, or that after a fix. */
export function scorePod(
  audited: AuditPod,
  pod: Pod,
  formula: Formula,
  { nodeMemoryBytes, kubelet }: Workload,
): ScoredContainer[] {
  const adjOf = podOomScoreAdjs(formula, pod, nodeMemoryBytes, kubelet);
  const usageOf = ({ usageBytes = SMALLEST_PROCESS_BYTES }: ContainerFacts): number => usageBytes;
  const all = [...audited.facts.values()];
  const podUsageBytes = sum(all.map(usageOf));
  const scored = pod.containers.flatMap((container): ScoredContainer[] => {
    const facts = audited.facts.get(container.name);
    if (!facts) return [];
    const usageBytes = usageOf(facts);
    return [
      {
        id: facts.workloadId,
        facts,
        pod: audited,
        oomScoreAdj: adjOf(container),
        requestBytes: effectiveMemoryRequest(pod, container),
        usageBytes,
        roomBytes: roomUnderLimits(pod, container, usageBytes, podUsageBytes, nodeMemoryBytes),
        mostRoomBytes: roomUnderLimits(pod, container, usageBytes, usageBytes, nodeMemoryBytes),
        side: null,
      },
    ];
  });
  const sideOf = requestSides([pod], scored);
  const isPodMeasured = all.every(({ usageBytes }) => usageBytes !== undefined);
  for (const one of scored) {
    const isSure = one.facts.usageBytes !== undefined && (isPodMeasured || one.usageBytes <= one.requestBytes);
    one.side = isSure || sideOf(one) !== "within" ? sideOf(one) : null;
  }
  return scored;
}
