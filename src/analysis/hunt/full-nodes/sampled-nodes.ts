import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { CURRENT_KUBELET } from "../../../kubernetes/kubelet-version.ts";
import { type Amounts, type Pod, podNameOf } from "../../../kubernetes/pod.ts";
import type { Capabilities } from "../../../plan/capabilities.ts";
import { fromFormula } from "../../../plan/score-source.ts";
import { joinRunPlans, planRun, type RunPlan } from "../../../run/run-plan.ts";
import { groupBy } from "../../../util/group-by.ts";
import { sum } from "../../../util/numbers.ts";
import { equalProcesses, type Workload } from "../../../workload/workload.ts";
import { CONTAINER_NAME, GUARANTEED_MILLICORES } from "../sample.ts";
import { DEFAULT_CHOICES, generateNodes, NODE_SIZES } from "./generated-nodes.ts";
import {
  DEFAULT_FILLING,
  type RunawayStart,
  type ScoredContainer,
  type Shape,
  startRunaway,
} from "./population-node.ts";

/** A generated node under the one formula that it is run with. */
export interface SampledNode extends RunawayStart {
  name: string;
  formula: Formula;
  shape: Shape;
  /** If this is absent, the kills go on until the runaway dies. */
  mostKills?: number;
}

/**
 * The first nodes that the seed generates. The first `untilRunawayDies` of them run until the runaway dies, and the
 * rest until one kill.
 */
export function sampleNodes(
  seed: number,
  formulas: readonly Formula[],
  count: number,
  untilRunawayDies: number,
  filling = DEFAULT_FILLING,
): SampledNode[] {
  const round = NODE_SIZES.length * filling.shapes.length;
  return [...generateNodes(seed, count, { ...DEFAULT_CHOICES, ...filling })].map((node, index) => {
    // Each round of sizes and shapes starts one formula later, so that every formula meets every pair.
    const formula = formulas[((index % round) + Math.floor(index / round)) % formulas.length] as Formula;
    const [runaway] = node.runaways;
    return {
      ...startRunaway(node, node.containersUnder(formula), runaway),
      name: `node-${index + 1}`,
      formula,
      shape: runaway.shape,
      ...(index >= untilRunawayDies && { mostKills: 1 }),
    };
  });
}

export function planSampledNodes(nodes: readonly SampledNode[], capabilities: Capabilities): RunPlan {
  return [...groupBy(nodes, ({ formula }) => formula)]
    .map(([formula, own]) => planRun(own.map(toWorkload), [fromFormula(formula)], capabilities))
    .reduce((all, one) => joinRunPlans(all, one));
}

/** Built directly: writing and reading it as YAML would take longer than planning it. */
export function toWorkload({
  name,
  shape,
  totalBytes,
  freeBytes,
  containers,
  replicas,
  mostKills,
}: SampledNode): Workload {
  return {
    name,
    description: `A generated node. Its runaway has ${shape.name}.`,
    nodeMemoryBytes: totalBytes,
    nodeMemorySource: "--confirm",
    domain: "node",
    reservedBytes: 0,
    // The memory that tops up a busy node is never freed. In a trial, the filler takes that memory.
    hugePageBytes: totalBytes - freeBytes - sum(containers.map(({ usageBytes }) => usageBytes)),
    swapBytes: 0,
    kubelet: CURRENT_KUBELET,
    groupKill: true,
    pressure: "sudden",
    pods: containers.map(podOf),
    usage: new Map(containers.map(({ id, usageBytes, processes }) => [id, equalProcesses(usageBytes, processes)])),
    processCounts: new Map(),
    replicas: [],
    owned: new Map(),
    namespaces: new Map(),
    unknownPriorityClasses: [],
    unknownRuntimeClasses: new Map(),
    outside: [],
    pinnedFormulas: new Map(),
    growers: { scenario: "runaway", containers: replicas.map(({ id }) => id), mostKills },
  };
}

function podOf({ id, qos, requestBytes, limitBytes }: ScoredContainer): Pod {
  const amounts = (memory: number | null): Amounts =>
    memory ? { memory, ...(qos === "Guaranteed" && { cpu: GUARANTEED_MILLICORES }) } : {};
  const resources = { requests: amounts(requestBytes), limits: amounts(limitBytes) };
  return { name: podNameOf(id), containers: [{ name: CONTAINER_NAME, role: "regular", resources }], priority: 0 };
}
