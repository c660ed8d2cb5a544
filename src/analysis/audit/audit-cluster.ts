import { setImmediate } from "node:timers/promises";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import type { Context } from "../../util/progress.ts";
import { plural } from "../../util/text.ts";
import type { NodeWorkload } from "../../workload/cluster-workloads.ts";
import { type AuditNode, type AuditPod, type Selector, toAuditPods } from "./audit-node.ts";
import type { AuditedNode, Unjudged } from "./audit-result.ts";
import { describeNode, predictNode } from "./describe-node.ts";
import { type FoundRisk, groupWorstFirst, locate, toFindings } from "./findings.ts";
import { OwnerFixer } from "./fix-owners.ts";
import { judgeNode } from "./judge-node.ts";
import { modelNode } from "./node-model.ts";
import type { Templates } from "./patch.ts";

export interface AuditedCluster {
  nodes: AuditedNode[];
  found: FoundRisk[];
  unjudged: Unjudged[];
}

interface ReadNode {
  described: AuditedNode;
  pods: AuditPod[];
  node: AuditNode | undefined;
}

/** Between two turns of the event loop, which shows progress and takes signals. */
const LONGEST_PAUSE_MS = 250;

export async function auditCluster(
  workloads: Iterable<NodeWorkload>,
  {
    formulas,
    selectors,
    templates,
  }: { formulas: readonly Formula[]; selectors: readonly Selector[]; templates: Templates },
  context: Context,
): Promise<AuditedCluster> {
  const read = await mapInStep("Match usage to pods", "node", workloads, context, (one): ReadNode => {
    const { name, workload, node } = one;
    const pods = toAuditPods(one, selectors);
    return {
      described: describeNode(one, pods),
      pods,
      node: workload && { name, workload, allocatable: node?.allocatable ?? {}, pods },
    };
  });
  const cluster: AuditedCluster = {
    nodes: read.map(({ described }) => described),
    found: [],
    unjudged: [],
  };
  for (const formula of formulas) {
    const judged = await mapInStep(
      `Judge under ${formula.name}`,
      "node",
      read,
      context,
      ({ described, pods, node }) => {
        const doubtOf = (pod: AuditPod, name: string): Omit<Unjudged, "cause" | "reason"> => {
          const { id = "", ownerContainer = "" } = pod.facts.get(name) ?? {};
          return {
            node: described.name,
            formula: formula.name,
            container: id,
            ownerContainer,
            location: locate(pod.source, name),
          };
        };
        if (!node) {
          const reason = `the input for ${described.name} has a mistake: ${described.mistakes[0]}`;
          for (const pod of pods)
            for (const { name, isProtected } of pod.facts.values())
              if (isProtected !== false) cluster.unjudged.push({ ...doubtOf(pod, name), cause: "input", reason });
          return [];
        }
        const model = modelNode(node, formula);
        const { risks, doubts, counts } = judgeNode(model);
        described.predictions.push(predictNode(model, counts));
        for (const { container, ...doubt } of doubts)
          cluster.unjudged.push({ ...doubtOf(container.pod, container.facts.name), ...doubt });
        return [{ model, risks }];
      },
    );
    const risks = judged.flat().flatMap((one) => one.risks);
    const fixer = new OwnerFixer(
      judged.flat().map(({ model }) => model),
      risks,
      templates,
    );
    const found = await mapInStep(`Find fixes under ${formula.name}`, "owner", groupWorstFirst(risks), context, (own) =>
      toFindings(own, fixer.fix(own)),
    );
    cluster.found = cluster.found.concat(found.flat());
  }
  return cluster;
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
