import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { type ContainerState, canTake, type NodeState } from "../../../model/simulate.ts";
import { GiB, MiB } from "../../../util/quantity.ts";
import type { SampleContainer } from "../sample.ts";

export type ScoredContainer = ContainerState &
  SampleContainer & { /** It waits to restart, so it can be a runaway and no bystander. */ isWaiting?: boolean };

type NodeMemory = Omit<NodeState, "containers">;

export interface Shape {
  name: string;
  /** Without it, one process grows. */
  workerBytes?: number;
}

export interface Runaway {
  /** Of its replicas. */
  ids: string[];
  shape: Shape;
}

/** A generated node or one of the user's, with the runaways to try on it, one at a time. */
export interface PopulationNode extends NodeMemory {
  capacityBytes: number;
  runaways: Runaway[];
  containersUnder(formula: Formula): ScoredContainer[];
}

/** A node as its runaway starts to grow. */
export interface RunawayStart extends NodeMemory {
  containers: ScoredContainer[];
  replicas: ScoredContainer[];
}

export const SHAPES: readonly Shape[] = [
  { name: "one process" },
  { name: "workers of 1Gi", workerBytes: GiB },
  { name: "workers of 128Mi", workerBytes: 128 * MiB },
];

/** The node fills up whatever their number at the start, so the fewest that are several will do. */
const STARTING_WORKERS = 2;

export function startRunaway(node: NodeMemory, all: readonly ScoredContainer[], { ids, shape }: Runaway): RunawayStart {
  const replicas: ScoredContainer[] = [];
  let { freeBytes } = node;
  const present = all.filter(({ id, isWaiting }) => !isWaiting || ids.includes(id));
  const containers = present.map((container) => {
    if (!ids.includes(container.id)) return container;
    const processes = shape.workerBytes ? STARTING_WORKERS : 1;
    const usageBytes = shape.workerBytes ? processes * shape.workerBytes : container.usageBytes;
    const addedBytes = usageBytes - container.usageBytes;
    const replica = {
      ...container,
      processes,
      usageBytes,
      processBytes: usageBytes / processes,
      growsInOneProcess: processes === 1,
      roomBytes: container.roomBytes - addedBytes,
    };
    freeBytes -= addedBytes;
    replicas.push(replica);
    return replica;
  });
  return { totalBytes: node.totalBytes, freeBytes, containers, replicas };
}

/** Its workers fit, and its limits let it fill the node. No formula has a say in that. */
export function canRunAway({ freeBytes, replicas }: RunawayStart): boolean {
  return freeBytes >= 0 && replicas.every(({ roomBytes }) => roomBytes >= 0) && canTake(replicas, freeBytes);
}
