import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { legacy } from "../../../kubernetes/formulas/legacy.ts";
import { oomScoreAdjOf } from "../../../kubernetes/oom-score-adj.ts";
import { sum } from "../../../util/numbers.ts";
import { GiB } from "../../../util/quantity.ts";
import { seededRandom } from "../../../util/random.ts";
import { CONTAINER_NAME, type SampleContainer, SMALLEST_SAMPLE_PROCESS_BYTES } from "../sample.ts";
import { BEST_EFFORT_SHARE, drawPod } from "./draw-pod.ts";
import type { ScoredContainer } from "./population-node.ts";
import {
  canRunAway,
  DEFAULT_FILLING,
  type Filling,
  freeBytesAt,
  type PopulationNode,
  type Runaway,
  type Shape,
  startRunaway,
} from "./population-node.ts";

// docs/hunt.md states every figure here, and must change with them.

/** Settings that the real cluster's report does not give, or that may differ in other clusters. */
export interface Choices extends Filling {
  /** The process count of each container but the runaway. */
  processes: number;
  bestEffortShare: number;
  scalesLargePods: boolean;
  /** Every second Burstable container is a native sidecar of the one before it. */
  hasSidecars?: boolean;
  /** The runaway is Burstable, and has a limit that lets it take a tenth more than is free. */
  limitsRunaway?: boolean;
  overshootBytes?: number;
  /** Every second pod still has the value of `legacy`. */
  isHalfRolledOut?: boolean;
}

export interface GeneratedNode extends PopulationNode {
  runaways: [Runaway];
}

export const DEFAULT_CHOICES: Choices = {
  ...DEFAULT_FILLING,
  processes: 1,
  bestEffortShare: BEST_EFFORT_SHARE,
  scalesLargePods: true,
};
export const NODE_SIZES: readonly number[] = [16, 32, 64, 128, 256, 512, 1024, 4096].map((size) => size * GiB);

const FEWEST_PODS = 32;
const MOST_PODS = 132;
const PACKED_SHARE = 0.9;
/** About the mean of the real nodes. */
const REAL_NODE_BYTES = 256 * GiB;
const MOST_PODS_TURNED_AWAY = 20;
const MOST_DRAWS = 50;
const LIMIT_OVER_FREE = 1.1;
const CONTAINER_IDS = Array.from({ length: MOST_PODS }, (_, index) => `pod-${index}/${CONTAINER_NAME}`);

/**
 * Cycles through the sizes and the shapes, so that each pair is equally frequent. A pair for which no runaway fits is
 * left out.
 */
export function* generateNodes(seed: number, count: number, choices = DEFAULT_CHOICES): Generator<GeneratedNode> {
  const random = seededRandom(seed);
  const { shapes, limitsRunaway, overshootBytes } = choices;
  for (let index = 0; index < count; index += 1) {
    const capacityBytes = NODE_SIZES[index % NODE_SIZES.length] as number;
    // An odd number of shapes has no factor in common with the number of sizes.
    const turn = shapes.length % 2 === 1 ? index : Math.floor(index / NODE_SIZES.length);
    const shape = shapes[turn % shapes.length] as Shape;
    for (let draws = 0; draws < MOST_DRAWS; draws += 1) {
      const pods = pack(random, capacityBytes, choices);
      const node = toNode(capacityBytes, pods, choices);
      const containers = node.containersUnder(legacy);
      const possible = containers.filter(
        (one) =>
          (limitsRunaway ? one.qos === "Burstable" : one.qos !== "Guaranteed") &&
          canRunAway(startRunaway(node, [one], { ids: [one.id], shape })),
      );
      const runaway = possible[Math.floor(random() * possible.length)];
      const pod = runaway && pods[containers.indexOf(runaway)];
      if (!runaway || !pod) continue;
      if (limitsRunaway)
        pod.limitBytes ??= Math.max(pod.requestBytes, pod.usageBytes) + Math.ceil(LIMIT_OVER_FREE * node.freeBytes);
      yield { ...node, runaways: [{ ids: [runaway.id], shape, ...(overshootBytes && { overshootBytes }) }] };
      break;
    }
  }
}

function pack(random: () => number, capacityBytes: number, choices: Choices): SampleContainer[] {
  const podCap = FEWEST_PODS + Math.floor(random() * (MOST_PODS - FEWEST_PODS + 1));
  const largePodFactor = choices.scalesLargePods ? Math.max(1, capacityBytes / REAL_NODE_BYTES) : 1;
  const pods: SampleContainer[] = [];
  let [unrequestedBytes, unusedBytes] = [PACKED_SHARE * capacityBytes, PACKED_SHARE * capacityBytes];
  for (let turnedAway = 0; pods.length < podCap && turnedAway < MOST_PODS_TURNED_AWAY; ) {
    const pod = drawPod(random, choices.bestEffortShare, largePodFactor);
    if (pod.requestBytes > unrequestedBytes || pod.usageBytes > unusedBytes) turnedAway += 1;
    else {
      pods.push(pod);
      unrequestedBytes -= pod.requestBytes;
      unusedBytes -= pod.usageBytes;
    }
  }
  return pods;
}

function toNode(capacity: number, pods: SampleContainer[], choices: Choices): Omit<PopulationNode, "runaways"> {
  const { processes, fullness, hasSidecars, isHalfRolledOut } = choices;
  const containersUnder = (chosen: Formula): ScoredContainer[] => {
    const containers = pods.map(({ qos, requestBytes, limitBytes, usageBytes }, index): ScoredContainer => {
      const formula = isHalfRolledOut && index % 2 === 1 ? legacy : chosen;
      const count = Math.min(processes, Math.floor(usageBytes / SMALLEST_SAMPLE_PROCESS_BYTES));
      const adjAt = (usage: number): number =>
        oomScoreAdjOf(formula, qos, {
          request: requestBytes,
          limit: limitBytes ?? undefined,
          capacity,
          usage,
          priority: 0,
        });
      return {
        id: CONTAINER_IDS[index] as string,
        qos,
        priority: 0,
        requestBytes,
        limitBytes,
        usageBytes,
        processes: count,
        processBytes: usageBytes / count,
        growsInOneProcess: count === 1,
        roomBytes: (limitBytes ?? Number.POSITIVE_INFINITY) - usageBytes,
        oomScoreAdj: adjAt(usageBytes),
        adjAt: formula.followsUsage ? adjAt : undefined,
      };
    });
    const capped = hasSidecars && !chosen.followsUsage ? containers.filter(({ qos }) => qos === "Burstable") : [];
    for (const [index, one] of capped.entries())
      if (index % 2 === 1) one.oomScoreAdj = Math.min(one.oomScoreAdj, capped[index - 1]?.oomScoreAdj ?? Infinity);
    return containers;
  };
  const freeBytes = freeBytesAt(fullness, capacity, capacity - sum(pods.map(({ usageBytes }) => usageBytes)));
  return { capacityBytes: capacity, totalBytes: capacity, freeBytes, containersUnder };
}
