import type { ResourceChange } from "../../plan/fix/resource-change.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { AuditPod, ContainerFacts } from "./audit-node.ts";
import type { Runaway } from "./case.ts";
import { type NodeModel, outlivesRunaways, sureLeadsOf, withChange } from "./node-model.ts";
import type { Scenario } from "./scenario.ts";

/** One owner's pods, by the node that they are on. */
export type OwnerPods = ReadonlyMap<NodeModel, readonly [AuditPod, ...AuditPod[]]>;

/** The nodes with the fixes so far. A further fix must work both alone and on top of these. */
export class FixedNodes {
  readonly #fixed = new Map<NodeModel, NodeModel>();
  readonly #spared = new Set<ContainerFacts>();

  statesOf(model: NodeModel): NodeModel[] {
    const fixed = this.#fixed.get(model);
    return fixed ? [model, fixed] : [model];
  }

  /** Why the change will not do, or else a function that adds it to the fixes. */
  check(placed: OwnerPods, change: ResourceChange, spared: ReadonlySet<ContainerFacts>): string | (() => void) {
    const fixed = new Map<NodeModel, NodeModel>();
    for (const [today, pods] of placed) {
      for (const before of this.statesOf(today)) {
        const after = withChange(before, pods, change);
        const isSpared = (facts: ContainerFacts): boolean =>
          spared.has(facts) || (before !== today && this.#spared.has(facts));
        const fault =
          whyNotAdmitted(before, after) ?? findAddedRisk({ today, before, after }, pods[0].owner.key, isSpared);
        if (fault) return before === today ? fault : `${fault}, once the fixes before it are applied`;
        fixed.set(today, after);
      }
    }
    return () => {
      for (const [today, after] of fixed) this.#fixed.set(today, after);
      for (const facts of spared) this.#spared.add(facts);
    };
  }
}

function whyNotAdmitted(before: NodeModel, { node, requested }: NodeModel): string | undefined {
  const { memory = node.workload.nodeMemoryBytes, cpu = Infinity } = node.allocatable;
  if (requested.memory > Math.max(memory, before.requested.memory))
    return `the pods of ${node.name} would request ${formatBytes(requested.memory)} of its ${formatBytes(memory)}`;
  if (requested.cpu > Math.max(cpu, before.requested.cpu))
    return `the pods of ${node.name} would request ${requested.cpu}m of its ${cpu}m of CPU`;
  return undefined;
}

/** What passes today or is spared must pass, and no other may die before a runaway that it outlives today. */
function findAddedRisk(
  { today, before, after }: Record<"today" | "before" | "after", NodeModel>,
  ownerKey: string,
  isSpared: (facts: ContainerFacts) => boolean,
): string | undefined {
  const [best, worst] = [
    listAffected(before.best, after.best, ownerKey),
    listAffected(before.worst, after.worst, ownerKey),
  ];
  const affectsOthers = best.length + worst.length > 0;
  for (const [index, container] of after.containers.entries()) {
    const { facts, side } = container;
    const isOwn = container !== before.containers[index];
    if (!(isOwn || affectsOthers) || !facts.isProtected || side === "above") continue;
    if (outlivesRunaways(after.worst, container, isOwn ? undefined : worst)) continue;
    const present = today.containers[index] ?? container;
    const isAdded = ({ key }: Runaway): boolean =>
      sureLeadsOf(today, present, { among: today.best.runaways.filter((one) => one.key === key) }).length === 0;
    const added = sureLeadsOf(after, container, { among: isOwn ? undefined : best }).find(({ runaway }) =>
      isAdded(runaway),
    );
    if (added) return `${facts.ownerContainer} would die before ${added.runaway.id} on ${after.node.name}`;
    if (isSpared(facts) || (present.side !== "above" && outlivesRunaways(today.worst, present)))
      return `${facts.ownerContainer} could die before a runaway on ${after.node.name}`;
  }
  return undefined;
}

/** The runaways whose place against other owners' containers the change can have moved. */
function listAffected(before: Scenario, after: Scenario, ownerKey: string): readonly Runaway[] {
  if (before.freeBytes !== after.freeBytes) return after.runaways;
  const isAsBefore = ({ key, badnesses }: Runaway): boolean =>
    before.runaways.some(
      (one) => one.key === key && one.badnesses.every((badness, index) => badness <= (badnesses[index] ?? 0)),
    );
  return [
    ...after.runaways.filter((one) => one.ownerKey === ownerKey && !isAsBefore(one)),
    ...after.listGrowingBehind(),
  ];
}
