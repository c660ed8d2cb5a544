import { Diagnostics, type Say } from "../../../input/diagnostics.ts";
import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { legacy } from "../../../kubernetes/formulas/legacy.ts";
import { chooseKubernetesVersion } from "../../../kubernetes/kubelet-version.ts";
import { readClusterState } from "../../../manifests/cluster-state.ts";
import type { NamedPod } from "../../../manifests/name-pods.ts";
import { COLLECT_COMMAND } from "../../../manifests/usage/process-table.ts";
import { readUsageOption, requireOneReaderOfInput } from "../../../manifests/usage/usage-option.ts";
import { isExempt } from "../../../model/outlook.ts";
import type { NodeState } from "../../../model/simulate.ts";
import { canTake } from "../../../model/simulate.ts";
import { type Doubt, hasDoubt, JudgedNode, type State } from "../../../model/unknowns.ts";
import { InputError } from "../../../util/errors.ts";
import { groupBy } from "../../../util/group-by.ts";
import { listSome, suggest } from "../../../util/spelling.ts";
import { type NodeWorkload, workloadsOfCluster } from "../../../workload/cluster-workloads.ts";
import { nodeOf, whyOverfull } from "../../../workload/model-node.ts";
import type { Workload } from "../../../workload/workload.ts";
import type { HuntOptions } from "../hunt-options.ts";
import {
  canRunAway,
  DEFAULT_FILLING,
  freeBytesAt,
  type PopulationNode,
  type ScoredContainer,
  startRunaway,
} from "./population-node.ts";

export interface Cluster {
  nodes: PopulationNode[];
  leftOut: LeftOutNode[];
  /** How many containers at -997 could run away. Kubernetes means those to outlive the others, so they are not tried. */
  exemptRunaways: number;
}

export interface LeftOutNode {
  node: string;
  reason: string;
  /** The containers that the reason is about. */
  containers: string[];
}

/** Reads the nodes of a dump that need no assumed value, each with all its possible runaways. */
export async function readCluster(
  paths: readonly string[],
  options: HuntOptions,
  say: Say,
  filling = DEFAULT_FILLING,
): Promise<Cluster> {
  const { usage = [], processes, node: names = [] } = options;
  const kubernetesVersion = chooseKubernetesVersion(options.kubernetes);
  requireOneReaderOfInput(paths, usage);
  const diagnostics = new Diagnostics(say);
  const state = await readClusterState({ paths, usage: await readUsageOption(usage, processes) }, diagnostics);
  const all = [...workloadsOfCluster(state, { kubernetesVersion }, diagnostics)];
  const known = all.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new InputError(`--node: there is no node "${unknown}"${suggest(unknown, known)}`);

  const cluster: Cluster = { nodes: [], leftOut: [], exemptRunaways: 0 };
  for (const one of all.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const omission = whyLeftOut(one);
    if (omission) cluster.leftOut.push({ node: one.name, ...omission });
    else if (one.workload) {
      const { exemptRunaways, ...node } = toPopulationNode(one.workload, one.pods, filling);
      cluster.nodes.push(node);
      cluster.exemptRunaways += exemptRunaways;
    }
  }
  if (cluster.nodes.length === 0)
    throw new InputError(["--manifests: no node can be judged", ...describeLeftOut(cluster.leftOut)].join("\n"));
  if (cluster.nodes.every(({ runaways }) => runaways.length === 0))
    throw new InputError(
      "--manifests: no container can fill its node, because memory limits stop every container first",
    );
  return cluster;
}

const MOST_NAMED = 3;

/** One sentence for each reason. */
export function describeLeftOut(leftOut: readonly LeftOutNode[]): string[] {
  return [...groupBy(leftOut, ({ reason }) => reason)].map(([reason, alike]) => {
    const nodes = alike.map(({ node }) => node);
    const ids = alike.flatMap(({ containers }) => containers);
    return `Left out ${listSome(nodes, MOST_NAMED)}: ${reason}${ids.length > 0 ? ` for ${listSome(ids, MOST_NAMED)}` : ""}`;
  });
}

function whyLeftOut({ workload, pods, mistakes }: NodeWorkload): Omit<LeftOutNode, "node"> | undefined {
  if (!workload) return { reason: listSome(mistakes, 1) || "no pod runs there", containers: [] };
  if (workload.unknownPriorityClasses.length > 0)
    return {
      reason: "priorities are missing. Add the PriorityClass to the manifests",
      containers: workload.unknownPriorityClasses,
    };
  const overfull = whyOverfull(workload);
  if (overfull) return { reason: overfull, containers: [] };
  // A container that waits to restart can only be a runaway. It needs no measured size, since each shape sets the
  // runaway's size.
  const running = nodeOf(workload, pods).pods.flatMap(({ containers }) =>
    containers.filter(({ isWaiting }) => !isWaiting),
  );
  const idsWith = (doubt: Doubt): string[] => running.filter((one) => hasDoubt(one, doubt)).map(({ id }) => id);
  const [unsized, uncounted] = [idsWith("usage"), idsWith("processes")];
  if (unsized.length > 0)
    return { reason: `sizes are missing. Give --usage a process table (${COLLECT_COMMAND})`, containers: unsized };
  if (uncounted.length === 0) return undefined;
  const reason = `process counts are missing. Give --processes N, or give --usage a process table (${COLLECT_COMMAND})`;
  return { reason, containers: uncounted };
}

/** The node with the same estimates that an audit uses for its findings. */
export function toPopulationNode(
  workload: Workload,
  pods: readonly NamedPod[] = [],
  { shapes, fullness } = DEFAULT_FILLING,
): PopulationNode & { exemptRunaways: number } {
  const model = nodeOf(workload, pods);
  const statesUnder = (formula: Formula): NodeState<State> => new JudgedNode(model, formula, 0).best.first.node;
  const containersUnder = (formula: Formula): ScoredContainer[] =>
    statesUnder(formula).containers.map(
      ({ scored: { qos, priority, requestBytes, limitBytes, container }, ...state }) => ({
        ...state,
        qos,
        priority,
        requestBytes,
        limitBytes: limitBytes < Infinity ? limitBytes : null,
        processes: container.processes ?? 1,
        isWaiting: container.isWaiting,
      }),
    );
  const { containers, totalBytes, freeBytes } = statesUnder(legacy);
  const memory = { totalBytes, freeBytes: freeBytesAt(fullness, model.capacityBytes, freeBytes) };
  const scored = containersUnder(legacy);
  const templates = [...groupBy(containers, ({ template }) => template).values()];
  const runaways = templates
    .filter((replicas) => !isExempt(replicas))
    .flatMap((replicas) => shapes.map((shape) => ({ ids: replicas.map(({ id }) => id), shape })))
    .filter((runaway) => canRunAway(startRunaway(memory, scored, runaway)));
  const exemptRunaways = templates
    .filter((replicas) => isExempt(replicas) && canTake(replicas, memory.freeBytes))
    .flat().length;
  return { ...memory, capacityBytes: model.capacityBytes, runaways, containersUnder, exemptRunaways };
}
