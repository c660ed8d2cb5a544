import { podCpuRequest, totalMemoryRequest } from "../../kubernetes/pod.ts";
import type { ResourceChange } from "../../plan/fix/resource-change.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { ContainerFacts } from "./audit-node.ts";
import type { NodeModel } from "./node-model.ts";

/** A change to one owner's pods, on all the nodes that run one. */
export interface OwnerChange {
  ownerKey: string;
  change: ResourceChange;
  models: readonly NodeModel[];
  spared: ReadonlySet<ContainerFacts>;
}

/** The nodes with the fixes so far. A further fix must work both alone and on top of these. */
export class FixedNodes {
  readonly #fixed = new Map<NodeModel, NodeModel>();
  readonly #spared = new Set<ContainerFacts>();

  statesOf(model: NodeModel): NodeModel[] {
    const fixed = this.#fixed.get(model);
    return fixed ? [model, fixed] : [model];
  }

  /** Why the change will not do, or else a function that adds it to the fixes. */
  check({ ownerKey, change, models, spared }: OwnerChange): string | (() => void) {
    const fixed = new Map<NodeModel, NodeModel>();
    for (const model of models) {
      for (const before of this.statesOf(model)) {
        const after = before.withChange(ownerKey, change);
        const isSpared = (facts: ContainerFacts): boolean =>
          spared.has(facts) || (before !== model && this.#spared.has(facts));
        const fault = whyNotAdmitted(before, after) ?? findAddedRisk(model, after, isSpared);
        if (fault) return before === model ? fault : `${fault}, once the fixes before it are applied`;
        fixed.set(model, after);
      }
    }
    return () => {
      for (const [model, after] of fixed) this.#fixed.set(model, after);
      for (const facts of spared) this.#spared.add(facts);
    };
  }
}

function whyNotAdmitted(before: NodeModel, after: NodeModel): string | undefined {
  const { name, allocatable, workload } = after.node;
  const { memory = workload.nodeMemoryBytes, cpu = Infinity } = allocatable;
  const bytes = totalMemoryRequest(after.pods);
  if (bytes > memory && bytes > totalMemoryRequest(before.pods))
    return `the pods of ${name} would request ${formatBytes(bytes)} of its ${formatBytes(memory)}`;
  const millicoresOf = ({ pods }: NodeModel): number => sum(pods.map(podCpuRequest));
  const millicores = millicoresOf(after);
  return millicores > cpu && millicores > millicoresOf(before)
    ? `the pods of ${name} would request ${millicores}m of its ${cpu}m of CPU`
    : undefined;
}

/** What passes `today` or is spared must pass, and no other may die before a runaway that it outlives today. */
function findAddedRisk(
  today: NodeModel,
  after: NodeModel,
  isSpared: (facts: ContainerFacts) => boolean,
): string | undefined {
  for (const [index, container] of after.containers.entries()) {
    const { facts, side } = container;
    if (!facts.isProtected || side === "above" || after.passes(container)) continue;
    const present = today.containers[index] ?? container;
    const known = today.sureLeadsOf(present);
    const added = after
      .sureLeadsOf(container)
      .find(({ runaway }) => !known.some((one) => one.runaway.key === runaway.key));
    if (added) return `${facts.ownerContainer} would die before ${added.runaway.id} on ${after.node.name}`;
    if (isSpared(facts) || (present.side !== "above" && today.passes(present)))
      return `${facts.ownerContainer} could die before a runaway on ${after.node.name}`;
  }
  return undefined;
}
