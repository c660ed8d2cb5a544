import { podCpuRequest, totalMemoryRequest } from "../../kubernetes/pod.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { ContainerFacts } from "./audit-node.ts";
import { type NodeModel, outlivesRunaways } from "./node-model.ts";

export function whyNotAdmitted(before: NodeModel, after: NodeModel): string | undefined {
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

/** Says so if one of `spared` may still die first, or another container dies before a runaway that it outlives `today`. */
export function findRemainingRisk(
  today: NodeModel,
  after: NodeModel,
  spared: ReadonlySet<ContainerFacts>,
): string | undefined {
  for (const [index, container] of after.containers.entries()) {
    const { facts } = container;
    if (spared.has(facts) && !outlivesRunaways(after.scenarios("worst"), container))
      return `${facts.ownerContainer} could still die first on ${after.node.name}`;
    const leads = facts.isProtected ? after.sureLeadsOf(container) : [];
    const known = leads.length > 0 ? today.sureLeadsOf(today.containers[index] ?? container) : [];
    const added = leads.find(({ runaway }) => !known.some((one) => one.runaway.key === runaway.key));
    if (added) return `${facts.ownerContainer} would die before ${added.runaway.id} on ${after.node.name}`;
  }
  return undefined;
}
