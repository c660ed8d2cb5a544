import { sum } from "../../../util/numbers.ts";
import type { CellResult, RunResult } from "../../../verdict/result.ts";
import { predictVictims } from "./measures.ts";
import type { SampledNode } from "./sampled-nodes.ts";

export interface SampledNodeResult {
  workload: string;
  formula: string;
  /** Null if it had no valid trial. */
  confirmed: boolean | null;
  reason: string;
  nodeMemoryBytes: number;
  shape: string;
  untilRunawayDies: boolean;
  /** Containers, in the order of their deaths. */
  predicted: string[];
  killed: string[];
  /** The two orders differ, but only within the kernel's counting error. */
  isTie: boolean;
  invalidTrials: { reason: string; kernelLog: string }[];
}

/** `kills` counts kills, and the other fields count nodes. `agreed` includes `ties`. */
type Counts = Record<"nodes" | "kills" | "agreed" | "ties" | "disagreed" | "inconclusive", number>;

export interface SampledRun {
  directory: string;
  cluster: string;
  counts: Counts;
  nodes: SampledNodeResult[];
}

export function judgeSampledRun(sampled: readonly SampledNode[], { directory, results }: RunResult): SampledRun {
  const cells = new Map(results.map((cell) => [cell.workload, cell]));
  const nodes = sampled.map((node) => judgeNode(node, cells.get(node.name)));
  return { directory, cluster: results[0]?.cluster ?? "", counts: countAgreement(nodes), nodes };
}

export function countAgreement(nodes: readonly SampledNodeResult[]): Counts {
  const countOf = (answer: boolean | null): number => nodes.filter(({ confirmed }) => confirmed === answer).length;
  return {
    nodes: nodes.length,
    kills: sum(nodes.map(({ killed }) => killed.length)),
    agreed: countOf(true),
    ties: nodes.filter(({ isTie }) => isTie).length,
    disagreed: countOf(false),
    inconclusive: countOf(null),
  };
}

function judgeNode(node: SampledNode, cell: CellResult | undefined): SampledNodeResult {
  const predicted = predictVictims(node)
    .slice(0, node.mostKills)
    .map(({ id }) => id);
  const trials = cell?.trials ?? [];
  const trial = trials.find(({ valid }) => valid);
  const killed = trial?.kills.map(({ victim }) => victim.container ?? victim.process) ?? [];
  const facts = {
    workload: node.name,
    formula: node.formula.name,
    nodeMemoryBytes: node.totalBytes,
    shape: node.shape.name,
    untilRunawayDies: node.mostKills === undefined,
    predicted,
    killed,
    isTie: false,
    invalidTrials: trials.flatMap(({ valid, reason, kernelLog }) => (valid ? [] : { reason: reason ?? "", kernelLog })),
  };
  if (!cell?.plan || !trial) return { ...facts, confirmed: null, reason: cell?.reason ?? "it was not run" };
  // After a tie, all later kills may differ from the plan. So the trial's judge predicts each kill from the containers
  // that were really left.
  const disagreement = cell.disagreements[0] ?? (trial.modelAgrees ? undefined : "the trial's plan was wrong");
  if (disagreement) return { ...facts, confirmed: false, reason: disagreement };
  const isTie = killed.join() !== predicted.join();
  return {
    ...facts,
    isTie,
    confirmed: true,
    reason: isTie ? "as predicted, except for a tie in badness" : "as predicted",
  };
}
