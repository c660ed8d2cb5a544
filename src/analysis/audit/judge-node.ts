import { COUNTING_ERROR_BYTES } from "../../plan/runaway/full-node.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import type { NodePrediction, Unjudged } from "./audit-result.ts";
import { largestProcessBytes, type NodeModel, outlivesRunaways, sureLeadsOf } from "./node-model.ts";
import type { Lead } from "./scenario.ts";
import type { ScoredContainer } from "./scored-container.ts";

/** A protected container that dies before a runaway. */
export interface Risk {
  model: NodeModel;
  container: ScoredContainer;
  /** The largest. */
  lead: Lead;
  otherRunaways: string[];
  /** The split that is taken: equal processes if that is enough, and else the worst. */
  needsWorstSplit: boolean;
  killsBefore: number;
  /** What was free, and what those kills have freed. */
  takenBytes: number;
}

export type Doubt = Pick<Unjudged, "cause" | "reason"> & { container: ScoredContainer };

export interface NodeJudgement {
  risks: Risk[];
  doubts: Doubt[];
  counts: NodePrediction["counts"];
}

const MOST_NAMED = 3;

export function judgeNode(model: NodeModel): NodeJudgement {
  const judgement: NodeJudgement = {
    risks: [],
    doubts: [],
    counts: { atRisk: 0, unjudged: 0, passed: 0, aboveRequest: 0 },
  };
  const { risks, doubts, counts } = judgement;
  for (const container of model.containers) {
    const { isProtected } = container.facts;
    if (isProtected === false) continue;
    if (container.side === "above") counts.aboveRequest += Number(isProtected);
    else if (outlivesRunaways(model.worst, container)) counts.passed += Number(isProtected);
    else {
      const risk = isProtected ? findRisk(model, container) : undefined;
      if (risk) risks.push(risk);
      else doubts.push({ container, ...explainDoubt(model, container) });
    }
  }
  return { ...judgement, counts: { ...counts, atRisk: risks.length, unjudged: doubts.length } };
}

function findRisk(model: NodeModel, container: ScoredContainer): Risk | undefined {
  const { usageBytes, facts } = container;
  const byMargin = (a: Lead, b: Lead): number => b.marginBytes - a.marginBytes;
  const all = sureLeadsOf(model, container).sort(byMargin);
  const equalBytes = usageBytes / (facts.processes ?? 1);
  const [ifEqual] =
    (facts.processes ?? 1) === 1 ? all : sureLeadsOf(model, container, { processBytes: equalBytes }).sort(byMargin);
  const lead = ifEqual ?? all[0];
  if (!lead) return undefined;
  const otherRunaways = all.filter(({ runaway }) => runaway !== lead.runaway).map(({ runaway }) => runaway.id);
  const turn = model.best.turnOf(container, ifEqual ? equalBytes : largestProcessBytes(container));
  return { model, container, lead, otherRunaways, needsWorstSplit: !ifEqual, ...turn };
}

function explainDoubt(model: NodeModel, container: ScoredContainer): Omit<Doubt, "container"> {
  const { facts, pod } = container;
  if (facts.isProtected === null)
    return {
      cause: "priority",
      reason: `its priority is unknown. Add the PriorityClass ${pod.source.unknownPriorityClass} to the manifests`,
    };
  const namesOf = (containers: readonly ScoredContainer[]): string =>
    listSome([...new Set(containers.map((one) => one.facts.ownerContainer))], MOST_NAMED);
  const unmeasured = (container.side === null ? [container, ...model.containers] : model.containers).filter(
    (one) => one.facts.usageBytes === undefined,
  );
  if (unmeasured.length > 0)
    return {
      cause: "usage",
      reason: `nothing gives the usage of ${namesOf(unmeasured)}. Give --usage or --prometheus`,
    };
  const leads = model.worst.leadsOf(container, largestProcessBytes(container));
  if (model.best.leadsOf(container, largestProcessBytes(container)).length > 0)
    return {
      cause: "total",
      reason:
        "it depends on whether the whole node or the pods' cgroup runs out first. A kernel log of an OOM on such a node shows which",
    };
  const isUncounted = (one: ScoredContainer): boolean => one !== container && one.facts.processes === undefined;
  const runaways = leads.flatMap(({ runaway }) => runaway.replicas.map(({ scored }) => scored));
  const uncounted = (runaways.some(isUncounted) ? runaways : model.containers).filter(isUncounted);
  if (uncounted.length > 0)
    return {
      cause: "processes",
      reason: `it depends on how many processes run in ${namesOf(uncounted)}. Collect container_processes, or give --processes or --usage ID=processes=N`,
    };
  return {
    cause: "tie",
    reason: `it is too close to call against ${namesOf(runaways)}: the kernel's counting error is ${formatBytes(COUNTING_ERROR_BYTES)}. Raise its request`,
  };
}
