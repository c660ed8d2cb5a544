import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { type ContainerState, canTake, type NodeState } from "../../../model/simulate.ts";
import { formatBytes, GiB, MiB } from "../../../util/quantity.ts";
import type { SampleContainer } from "../sample.ts";

export interface ScoredContainer extends ContainerState, SampleContainer {
  priority: number;
  /** The container waits to restart, so it can be a runaway but not a bystander. */
  isWaiting?: boolean;
}

type NodeMemory = Omit<NodeState, "containers">;

export interface Shape {
  name: string;
  /** The size of each worker that the runaway adds. If this is absent, the runaway grows in one process. */
  workerBytes?: number;
}

export interface Runaway {
  /** The ids of the runaway's replicas. */
  ids: string[];
  shape: Shape;
  /** If this is set, the runaway stops growing once it has taken this much more than was free. */
  overshootBytes?: number;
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
  overshootBytes?: number;
}

export function shapesOf(workerSizes: readonly number[] = [GiB, 128 * MiB]): Shape[] {
  const workers = [...new Set(workerSizes)].map((bytes) => ({
    name: `workers of ${formatBytes(bytes)}`,
    workerBytes: bytes,
  }));
  return [{ name: "one process" }, ...workers];
}

/** The user's options that apply both to generated nodes and to a real cluster. */
export interface Filling {
  shapes: readonly Shape[];
  /**
   * The smallest share of each node that is in use. An emptier node is topped up with memory that no kill frees, as a
   * Guaranteed pod's would be.
   */
  fullness: number;
}

export const DEFAULT_FILLING: Filling = { shapes: shapesOf(), fullness: 0 };

export function freeBytesAt(fullness: number, capacityBytes: number, freeBytes: number): number {
  return Math.min(freeBytes, Math.floor((1 - fullness) * capacityBytes));
}

/** The runaway fills the node however many workers it starts with. With only one, it would grow in one process. */
const STARTING_WORKERS = 2;

/**
 * `seenShare` applies to a formula that uses `U`. It is the share of the runaway's growth that the formula has seen at
 * each kill.
 */
export function startRunaway(
  node: NodeMemory,
  all: readonly ScoredContainer[],
  { ids, shape, overshootBytes }: Runaway,
  seenShare = 1,
): RunawayStart {
  const replicas: ScoredContainer[] = [];
  let { freeBytes } = node;
  const present = all.filter(({ id, isWaiting }) => !isWaiting || ids.includes(id));
  const containers = present.map((container) => {
    if (!ids.includes(container.id)) return container;
    const processes = shape.workerBytes ? STARTING_WORKERS : 1;
    const usageBytes = shape.workerBytes ? processes * shape.workerBytes : container.usageBytes;
    const addedBytes = usageBytes - container.usageBytes;
    const adjAt =
      container.adjAt &&
      ((bytes: number): number =>
        container.adjAt?.(container.usageBytes + seenShare * (bytes - container.usageBytes)) ?? 0);
    const replica = {
      ...container,
      adjAt,
      oomScoreAdj: adjAt?.(usageBytes) ?? container.oomScoreAdj,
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
  return { totalBytes: node.totalBytes, freeBytes, containers, replicas, overshootBytes };
}

/** True if the runaway's first workers fit and its limits let it fill the node. This does not depend on the formula. */
export function canRunAway({ freeBytes, replicas }: RunawayStart): boolean {
  return freeBytes >= 0 && replicas.every(({ roomBytes }) => roomBytes >= 0) && canTake(replicas, freeBytes);
}
