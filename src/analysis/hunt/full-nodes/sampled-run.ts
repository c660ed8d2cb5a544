import { findPossibleVictims, rankByBadness } from "../../../kernel/ranking.ts";
import { rankNode, runawayBadness } from "../../../plan/runaway/full-node.ts";
import { sum } from "../../../util/numbers.ts";
import type { CellResult, RunResult } from "../../../verdict/result.ts";
import { predictOutcome } from "./measures.ts";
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

/** Of nodes, but for `kills`. `agreed` includes `ties`. */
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
  const { bystanders } = predictOutcome(node);
  const predicted = [...bystanders, ...node.replicas].slice(0, node.mostKills).map(({ id }) => id);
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
  const disagreement =
    cell.disagreements[0] ??
    (trial.modelAgrees ? findDisagreement(node, killed, cell.plan.countingErrorBytes) : "the trial's plan was wrong");
  if (disagreement) return { ...facts, confirmed: false, reason: disagreement };
  const isTie = killed.join() !== predicted.join();
  return { ...facts, isTie, confirmed: true, reason: isTie ? "as predicted, but for a tie" : "as predicted" };
}

/** Each kill is predicted from those that were really left, since one tie changes all that follows it. */
export function findDisagreement(node: SampledNode, killed: readonly string[], errorBytes: number): string | undefined {
  const { replicas, totalBytes, mostKills } = node;
  const [runaway] = replicas;
  const alive = new Map(
    rankNode(node.containers, node).ranked.map(({ item, badness }) => [item.id, { ...item, badness }]),
  );
  let takenBytes = node.freeBytes;
  for (let position = 0; position !== mostKills; position += 1) {
    if (!runaway || !alive.has(runaway.id))
      return position < killed.length ? `the kernel killed ${killed[position]} after the runaway` : undefined;
    alive.set(runaway.id, { ...runaway, badness: runawayBadness(replicas, takenBytes, totalBytes) });
    const ranked = rankByBadness([...alive.values()], (one) => one.badness);
    const { ids } = findPossibleVictims(ranked, ({ id }) => id, errorBytes);
    const victim = killed[position] ?? "nothing";
    if (!ids.includes(victim)) return `kill ${position + 1} took ${victim}, where hunt predicted ${ids.join(" or ")}`;
    takenBytes += alive.get(victim)?.usageBytes ?? 0;
    alive.delete(victim);
  }
  return undefined;
}
