import { type AssumedValue, listAssumedValues } from "./assumed-values.ts";
import { type Contenders, listContenders } from "./contenders.ts";
import { decidingPods } from "./deciding-pods.ts";
import type { Assumption, Flip, VerdictAt } from "./flip.ts";
import { legacy } from "./formulas/legacy.ts";
import { containerId, type Pod } from "./pod.ts";
import { type PredictedVerdict, predictVerdict } from "./predicted-verdict.ts";
import { oomTotalBytes, type Workload } from "./workload.ts";

type Verdict = PredictedVerdict["verdict"];

/** Each assumed value that would, on its own, change a verdict that is otherwise decided. */
export function findFlips(workload: Workload, contenders: Contenders): Flip[] {
  const { verdict } = predictVerdict(workload, contenders);
  if (verdict === "inconclusive") return [];
  const flips = findFlipsAtOneTotal(workload, contenders, verdict);
  const podsLimitBytes = workload.nodeMemoryBytes - workload.reservedBytes;
  if (workload.pressure === "slow" || workload.reservedBytes === 0 || podsLimitBytes <= 0) return flips;

  const atLimit: Workload = { ...workload, domain: "pods", podsLimitBytes };
  const below = { value: podsLimitBytes, verdict: predictVerdict(atLimit, contenders).verdict };
  if (below.verdict === verdict) return flips.length > 0 ? flips : findFlipsAtOneTotal(atLimit, contenders, verdict);
  return [...flips, { assumption: "total", subjects: [], below, above: { value: oomTotalBytes(workload), verdict } }];
}

function findFlipsAtOneTotal(workload: Workload, contenders: Contenders, verdict: Verdict): Flip[] {
  const values = listAssumedValues(workload, contenders);
  if (values.length === 0) return [];
  const podsDeciding = decidingPods(workload, contenders);
  const scores = new Map(contenders.containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
  const narrowed = new Set<Assumption>();
  return values.flatMap((value) => {
    const cut = withOnly(podsDeciding(value.pods), workload);
    const at = (other: number): VerdictAt => {
      const varied = value.apply(cut, other);
      return { value: other, verdict: predictVerdict(varied, listContenders(varied, legacy, scores)).verdict };
    };
    const assumed = { value: value.assumed, verdict };
    const other = findOtherVerdict(value, cut.pods, verdict, at);
    if (!other) return [];
    // Only the first of a sort is printed, and narrowing takes some 70 predictions.
    const ends = narrowed.has(value.assumption) ? [assumed, other] : narrow(assumed, other, at);
    narrowed.add(value.assumption);
    const [below = assumed, above = other] = ends.sort((a, b) => a.value - b.value);
    return [{ assumption: value.assumption, subjects: value.subjects, below, above }];
  });
}

function withOnly(pods: Pod[], workload: Workload): Workload {
  const ids = pods.flatMap((pod) => pod.containers.map((container) => containerId(pod, container)));
  const usage = ids.flatMap((id) => {
    const stated = workload.usage.get(id);
    return stated ? [[id, stated] as const] : [];
  });
  return { ...workload, pods, usage: new Map(usage) };
}

/** The nearest alternative with the opposite verdict, or else with none. */
function findOtherVerdict(
  { alternatives, assumed }: AssumedValue,
  rivals: readonly Pod[],
  verdict: Verdict,
  at: (value: number) => VerdictAt,
): VerdictAt | undefined {
  const nearestFirst = [...new Set(alternatives(rivals))].sort((a, b) => Math.abs(a - assumed) - Math.abs(b - assumed));
  let undecided: VerdictAt | undefined;
  for (const value of nearestFirst) {
    const other = at(value);
    if (other.verdict === "inconclusive") undecided ??= other;
    else if (other.verdict !== verdict) return other;
  }
  return undecided;
}

/** The last value with the assumed one's verdict, and the first with the other's. Those between are too close to call. */
function narrow(assumed: VerdictAt, other: VerdictAt, at: (value: number) => VerdictAt): VerdictAt[] {
  const lastLike = (start: VerdictAt, end: VerdictAt): VerdictAt => {
    if (Math.abs(start.value - end.value) <= 1) return start;
    const middle = at(Math.floor((start.value + end.value) / 2));
    return middle.verdict === start.verdict ? lastLike(middle, end) : lastLike(start, middle);
  };
  const near = lastLike(assumed, other);
  return [near, lastLike(other, near)];
}
