import { setImmediate } from "node:timers/promises";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { measuredBytesOf } from "../../model/check-fix.ts";
import { groupBy } from "../../util/group-by.ts";
import type { Context } from "../../util/progress.ts";
import { plural } from "../../util/text.ts";
import type { NodeWorkload } from "../../workload/cluster-workloads.ts";
import { type AuditNode, toAuditNode } from "./audit-node.ts";
import { type ClusterFacts, type FixedRisk, OwnerFixer } from "./fix-owners.ts";
import { judgeNode, type NodeJudgement, type Risk } from "./judge-node.ts";

export interface AuditedCluster {
  nodes: AuditNode[];
  judgements: NodeJudgement[];
  found: FixedRisk[];
}

/** Between two turns of the event loop, which shows progress and takes signals. */
const LONGEST_PAUSE_MS = 250;

export async function auditCluster(
  workloads: Iterable<NodeWorkload>,
  formulas: readonly Formula[],
  facts: ClusterFacts,
  context: Context,
): Promise<AuditedCluster> {
  const nodes = await mapInStep("Match usage to pods", "node", workloads, context, (one) =>
    toAuditNode(one, facts.selectors),
  );
  const cluster: AuditedCluster = { nodes, judgements: [], found: [] };
  for (const formula of formulas) {
    const judgements = await mapInStep(`Judge under ${formula.name}`, "node", nodes, context, (node) =>
      judgeNode(node, formula),
    );
    const fixer = new OwnerFixer(judgements, facts);
    const owners = groupByOwner(judgements.flatMap(({ risks }) => risks));
    const found = await mapInStep(`Find fixes under ${formula.name}`, "owner", owners, context, (own) =>
      fixer.fix(own),
    );
    dropFatalLimits(found.flat(), nodes);
    cluster.judgements = cluster.judgements.concat(judgements);
    cluster.found = cluster.found.concat(found.flat());
  }
  return cluster;
}

/** A limit applies to the runaway's replicas on every node, so it must not be below what any of them requests or uses. */
function dropFatalLimits(found: readonly FixedRisk[], nodes: readonly AuditNode[]): void {
  const neededBytes = new Map<string, number>();
  for (const container of nodes.flatMap(({ containers }) => containers)) {
    const { ownerContainer, requestBytes } = container.described;
    neededBytes.set(
      ownerContainer,
      Math.max(neededBytes.get(ownerContainer) ?? 0, requestBytes, measuredBytesOf(container) ?? 0),
    );
  }
  for (const { finding } of found)
    if ((finding.runawayLimitBytes ?? Infinity) < (neededBytes.get(finding.runaway) ?? 0))
      Object.assign(finding, { runawayLimitBytes: null, leavesSharedBurst: null });
}

/** The highest priority comes first, and within a priority the container that dies soonest. */
function groupByOwner(risks: readonly Risk[]): [Risk, ...Risk[]][] {
  const sorted = risks.toSorted(
    ({ finding: a }, { finding: b }) =>
      b.priority - a.priority || a.killsBefore - b.killsBefore || b.marginBytes - a.marginBytes,
  );
  return [...groupBy(sorted, ({ scored }) => scored.container.owner.key).values()];
}

/** Work that is over at once shows no step. */
async function mapInStep<Item, Result>(
  name: string,
  noun: string,
  items: Iterable<Item>,
  { progress, signal }: Context,
  work: (item: Item) => Result,
): Promise<Result[]> {
  const iterator = items[Symbol.iterator]();
  const results: Result[] = [];
  const workAWhile = (): boolean => {
    const end = performance.now() + LONGEST_PAUSE_MS;
    do {
      const next = iterator.next();
      if (next.done) return false;
      results.push(work(next.value));
    } while (performance.now() < end);
    return true;
  };
  if (!workAWhile()) return results;
  return progress.step(name, async (step) => {
    const describeCount = (): string =>
      `${plural(results.length, noun)}${Array.isArray(items) ? ` of ${items.length}` : ""}`;
    do {
      step.update(describeCount());
      await setImmediate();
      signal.throwIfAborted();
    } while (workAWhile());
    step.conclude(plural(results.length, noun));
    return results;
  });
}
