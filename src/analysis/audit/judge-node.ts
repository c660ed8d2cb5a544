// Asks the model about each protected container of one node, and records each container's status.

import { countingErrorBytes, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { GUARANTEED_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { isOutside, rankGroups } from "../../model/kill.ts";
import { isExempt } from "../../model/outlook.ts";
import type { ScoredPod } from "../../model/score.ts";
import { JudgedNode, type State } from "../../model/unknowns.ts";
import { groupBy } from "../../util/group-by.ts";
import { listCandidates } from "../../workload/candidates.ts";
import { whyOverfull } from "../../workload/model-node.ts";
import type { Workload } from "../../workload/workload.ts";
import { type AuditContainer, type AuditNode, locate } from "./audit-node.ts";
import type { Finding, NodePrediction, ProtectedContainer, Unjudged } from "./audit-result.ts";

import { doubtWriter, findingWriter, type NodeThreat, type Scored } from "./describe-judgement.ts";

/** A finding that has no fix yet, with what it takes to fix it and to try it on a real kernel. */
export interface Risk {
  finding: Omit<Finding, "fix">;
  node: AuditNode;
  judged: JudgedNode<AuditContainer>;
  pod: ScoredPod<AuditContainer>;
  scored: Scored;
  threat: NodeThreat;
}

export interface NodeJudgement {
  node: AuditNode;
  judged: JudgedNode<AuditContainer> | undefined;
  statuses: Map<Scored, ProtectedContainer["status"]>;
  containers: ProtectedContainer[];
  risks: Risk[];
  unjudged: Unjudged[];
}

const ASSUMED_CPUS = 64;

/** A real process may run on every CPU, but it mostly fills one counter. */
function countingErrorOf({ node }: AuditNode): number {
  const cpus = node?.cpus || ASSUMED_CPUS;
  return countingErrorBytes({ ...REFERENCE_KERNEL, cpus }, cpus, 1);
}

export function judgeNode(node: AuditNode, formula: Formula): NodeJudgement {
  const { model, workload, name, mistakes, whyNoPass } = node;
  const judged = model && new JudgedNode(model, formula, countingErrorOf(node));
  const result: NodeJudgement = { node, judged, statuses: new Map(), containers: [], risks: [], unjudged: [] };
  const record = (
    container: AuditContainer,
    status: ProtectedContainer["status"],
    safeUpToBytes: number | null,
  ): void =>
    void result.containers.push({
      node: name,
      container: container.described.id,
      formula: formula.name,
      status,
      safeUpToBytes,
    });
  const recordDoubt = (
    container: AuditContainer,
    cause: Unjudged["cause"],
    reason: string,
    safeUpToBytes: number | null,
  ): void => {
    const { id, ownerContainer } = container.described;
    record(container, "not-judged", safeUpToBytes);
    result.unjudged.push({
      node: name,
      formula: formula.name,
      container: id,
      ownerContainer,
      cause,
      reason,
      location: locate(container),
    });
  };
  if (!judged || !workload) {
    for (const container of node.containers.filter(({ isProtected }) => isProtected !== false))
      recordDoubt(container, "input", `the input for ${name} has a mistake: ${mistakes[0]}`, null);
    return result;
  }

  const [overfull, describeDoubt, toFinding] = [
    whyOverfull(workload),
    doubtWriter(node, judged),
    findingWriter(node, judged),
  ];
  for (const pod of judged.pods) {
    for (const scored of pod.containers) {
      const { container } = scored;
      if (container.isProtected === false) continue;
      const judgement = judged.judge(scored);
      const inputFault = overfull ?? (judgement.status === "at-risk" ? undefined : whyNoPass);
      if (container.isProtected === null && judgement.status === "passed" && !inputFault) continue;
      const safeUpToBytes = inputFault ? null : (judged.worst.safeUpToBytes(scored) ?? null);
      let status: ProtectedContainer["status"] = "not-judged";
      if (inputFault) recordDoubt(container, "input", inputFault, null);
      else if (container.isProtected === null) {
        const reason = `the pod's priority is unknown. Pass the PriorityClass ${container.source.unknownPriorityClass} to --manifests: kubectl get priorityclasses -o json > priorities.json`;
        recordDoubt(container, "priority", reason, safeUpToBytes || null);
      } else if (judgement.status === "not-judged")
        recordDoubt(container, judgement.doubt, describeDoubt(scored, judgement), safeUpToBytes || null);
      else {
        status = judgement.status;
        record(container, status, safeUpToBytes);
        if (judgement.status === "at-risk")
          result.risks.push({
            finding: toFinding(pod, scored, judgement),
            node,
            judged,
            pod,
            scored,
            threat: judgement.threats[0],
          });
      }
      result.statuses.set(scored, status);
    }
  }
  node.described.predictions.push(predictNode(node, workload, judged, result.containers));
  judged.forgetViews();
  return result;
}

/** The kill order is the one that `predict` gives. */
function predictNode(
  { containers }: AuditNode,
  workload: Workload,
  { formula, node, best }: JudgedNode<AuditContainer>,
  judgedContainers: readonly ProtectedContainer[],
): NodePrediction {
  const ids = new Map(containers.flatMap(({ id, described, isWaiting }) => (isWaiting ? [] : [[id, described.id]])));
  const groups = listCandidates(workload, formula).groups.filter(
    ({ container }) => ids.has(container) || (isOutside(container) && best.first.daemons.length > 0),
  );
  const highest = [
    ...groupBy(rankGroups(groups, node.totals[0], REFERENCE_KERNEL), ({ item }) => item.container).values(),
  ].map(([first]) => first);
  // Any daemon ranks above a Guaranteed container, so only a daemon that ranks above another container is listed.
  const last = highest.findLastIndex(({ item }) => !isOutside(item.container) && item.oomScoreAdj > GUARANTEED_ADJ);
  const ranked = highest.filter(({ item }, index) => index < last || !isOutside(item.container));
  const idsOf = (runaways: State<AuditContainer>[][]): string[] =>
    runaways.flat().map(({ scored }) => scored.container.described.id);
  const count = (status: ProtectedContainer["status"]): number =>
    judgedContainers.filter((one) => one.status === status).length;
  return {
    formula: formula.name,
    killOrder: ranked.map(({ item }) => ids.get(item.container) ?? item.container),
    oomScoreAdjs: ranked.map(({ item }) => item.oomScoreAdj),
    badnessBytes: ranked.map(({ badness }) => badness),
    runaways: idsOf(best.first.runaways),
    exemptRunaways: idsOf(best.first.runaways.filter(isExempt)),
    counts: { atRisk: count("at-risk"), unjudged: count("not-judged"), passed: count("passed") },
  };
}
