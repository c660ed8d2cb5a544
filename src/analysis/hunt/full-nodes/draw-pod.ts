import type { QosClass } from "../../../kubernetes/qos.ts";
import { GiB, MiB } from "../../../util/quantity.ts";
import { type SampleContainer, SMALLEST_SAMPLE_PROCESS_BYTES } from "../sample.ts";

// The shares and quantiles are those of 643 pods in the Mass Open Cloud's cost report of June 2021
// (github.com/operate-first/curator, MIT licence). docs/hunt.md states every figure here, and must change with them.

type Random = () => number;
type Quantiles = readonly [p10: number, p50: number, p90: number];

interface PodKind {
  qos: QosClass;
  /** This kind's share of the pods that are not BestEffort. */
  share: number;
  requestMi: Quantiles;
  usageOverRequest: Quantiles;
  /**
   * The correlation between the logarithms of the request and of usage over request. A small request is exceeded more
   * often.
   */
  correlation: number;
  limitOverRequest?: Quantiles;
}

export const BEST_EFFORT_SHARE = 0.3;
const BEST_EFFORT_USAGE_MI: Quantiles = [21, 111, 782];
const BURSTABLE = 61 / 70;
const EQUAL: Quantiles = [1, 1, 1];
const KINDS: readonly [PodKind, ...PodKind[]] = [
  {
    qos: "Burstable",
    share: 0.65 * BURSTABLE,
    requestMi: [20, 100, 400],
    usageOverRequest: [0.2, 1.5, 6.1],
    correlation: -0.27,
  },
  {
    qos: "Burstable",
    share: 0.29 * BURSTABLE,
    requestMi: [80, 400, 4096],
    usageOverRequest: [0.06, 0.44, 1.5],
    correlation: -0.23,
    limitOverRequest: [1.8, 2.5, 10],
  },
  {
    qos: "Burstable",
    share: 0.06 * BURSTABLE,
    requestMi: [512, 736, 1024],
    usageOverRequest: [0.08, 0.56, 0.93],
    correlation: -0.56,
    limitOverRequest: EQUAL,
  },
  {
    qos: "Guaranteed",
    share: 1 - BURSTABLE,
    requestMi: [100, 2048, 5120],
    usageOverRequest: [0.07, 0.46, 0.72],
    correlation: -0.42,
    limitOverRequest: EQUAL,
  },
];

const P90_OF_NORMAL = 1.2816;
const REQUEST_RANGE_BYTES = [8 * MiB, 16 * GiB] as const;
const LARGE_POD_BYTES = GiB;

/** Draws a pod that has one container with one process. A large pod is multiplied by `largePodFactor`. */
export function drawPod(random: Random, bestEffortShare: number, largePodFactor: number): SampleContainer {
  const kind = random() < bestEffortShare ? undefined : drawKind(random);
  const [least, most] = REQUEST_RANGE_BYTES;
  const [requestDraw, correlation] = [drawNormal(random), kind?.correlation ?? 0];
  const usageDraw = correlation * requestDraw + Math.sqrt(1 - correlation ** 2) * drawNormal(random);
  const request = kind ? Math.min(most, Math.max(least, fitted(requestDraw, kind.requestMi) * MiB)) : 0;
  const wanted = fitted(usageDraw, kind?.usageOverRequest ?? BEST_EFFORT_USAGE_MI) * (kind ? request : MiB);
  const factor = Math.max(request, wanted) >= LARGE_POD_BYTES ? largePodFactor : 1;
  const requestBytes = wholeMiB(request * factor);
  const limitBytes = kind?.limitOverRequest
    ? wholeMiB(requestBytes * Math.max(1, fitted(drawNormal(random), kind.limitOverRequest)))
    : null;
  // A cgroup is charged for more than its processes hold.
  const heldBytes = Math.min(wanted * factor, 0.95 * (limitBytes ?? Number.POSITIVE_INFINITY) - 2 * MiB);
  const usageBytes = Math.max(SMALLEST_SAMPLE_PROCESS_BYTES, wholeMiB(heldBytes));
  return { qos: kind?.qos ?? "BestEffort", requestBytes, limitBytes, usageBytes, processes: 1 };
}

function drawKind(random: Random): PodKind {
  let left = random();
  for (const kind of KINDS) {
    left -= kind.share;
    if (left < 0) return kind;
  }
  return KINDS[0];
}

function drawNormal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** Log-normal, with one spread below the median and another above, so that it meets all three quantiles. */
function fitted(normal: number, [p10, p50, p90]: Quantiles): number {
  return p50 * ((normal < 0 ? p10 : p90) / p50) ** (Math.abs(normal) / P90_OF_NORMAL);
}

function wholeMiB(bytes: number): number {
  return Math.round(bytes / MiB) * MiB;
}
