import { legacy } from "../../../kubernetes/formulas/legacy.ts";
import { oomScoreAdjOf } from "../../../kubernetes/oom-score-adj.ts";
import { sum } from "../../../util/numbers.ts";
import { GiB } from "../../../util/quantity.ts";
import { seededRandom } from "../../../util/random.ts";
import { CONTAINER_NAME, type SampleContainer, SMALLEST_SAMPLE_PROCESS_BYTES } from "../sample.ts";
import { BEST_EFFORT_SHARE, drawPod } from "./draw-pod.ts";
import { canRunAway, type PopulationNode, type Runaway, SHAPES, type Shape, startRunaway } from "./population-node.ts";

// docs/hunt.md states every figure here, and must change with them.

/** What the real cluster's report does not give, or gives for that cluster alone. */
export interface Choices {
  /** Of each container but the runaway. */
  processes: number;
  bestEffortShare: number;
  scalesLargePods: boolean;
}

export interface GeneratedNode extends PopulationNode {
  runaways: [Runaway];
}

export const DEFAULT_CHOICES: Choices = { processes: 1, bestEffortShare: BEST_EFFORT_SHARE, scalesLargePods: true };
export const NODE_SIZES: readonly number[] = [16, 32, 64, 128, 256, 512, 1024, 4096].map((size) => size * GiB);

const FEWEST_PODS = 32;
const MOST_PODS = 132;
const PACKED_SHARE = 0.9;
/** About the mean of the real nodes. */
const REAL_NODE_BYTES = 256 * GiB;
const MOST_PODS_TURNED_AWAY = 20;
const CONTAINER_IDS = Array.from({ length: MOST_PODS }, (_, index) => `pod-${index}/${CONTAINER_NAME}`);

/** The sizes and the shapes come in turn, and their counts have no common factor, so every pair is as frequent. */
export function* generateNodes(seed: number, count: number, choices = DEFAULT_CHOICES): Generator<GeneratedNode> {
  const random = seededRandom(seed);
  for (let index = 0; index < count; ) {
    const capacityBytes = NODE_SIZES[index % NODE_SIZES.length] as number;
    const node = toNode(capacityBytes, pack(random, capacityBytes, choices), choices);
    const shape = SHAPES[index % SHAPES.length] as Shape;
    const possible = node
      .containersUnder(legacy)
      .filter((one) => canRunAway(startRunaway(node, [one], { ids: [one.id], shape })));
    const runaway = possible[Math.floor(random() * possible.length)];
    if (!runaway) continue;
    yield { ...node, runaways: [{ ids: [runaway.id], shape }] };
    index += 1;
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

function toNode(capacity: number, pods: SampleContainer[], { processes }: Choices): Omit<PopulationNode, "runaways"> {
  return {
    capacityBytes: capacity,
    totalBytes: capacity,
    freeBytes: capacity - sum(pods.map(({ usageBytes }) => usageBytes)),
    containersUnder: (formula) =>
      pods.map(({ qos, requestBytes, limitBytes, usageBytes }, index) => {
        const count = Math.min(processes, Math.floor(usageBytes / SMALLEST_SAMPLE_PROCESS_BYTES));
        return {
          id: CONTAINER_IDS[index] as string,
          qos,
          requestBytes,
          limitBytes,
          usageBytes,
          processes: count,
          processBytes: usageBytes / count,
          growsInOneProcess: count === 1,
          roomBytes: (limitBytes ?? Number.POSITIVE_INFINITY) - usageBytes,
          oomScoreAdj: oomScoreAdjOf(formula, qos, { request: requestBytes, limit: limitBytes ?? undefined, capacity }),
        };
      }),
  };
}
