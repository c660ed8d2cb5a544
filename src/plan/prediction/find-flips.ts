import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { containerId, type Pod } from "../../kubernetes/pod.ts";
import type { PredictedVerdict } from "../../model/rule.ts";
import { type Candidates, listCandidates } from "../../workload/candidates.ts";
import { atPodsLimit } from "../../workload/model-node.ts";
import { oomTotalBytes, type Workload } from "../../workload/workload.ts";
import type { Assumption, Flip, VerdictAt } from "../flip.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";
import type { Sensitivity } from "../triggers/trigger.ts";
import { type AssumedValue, listAssumedValues } from "./assumed-values.ts";
import { decidingPods, podsNamedByRule } from "./deciding-pods.ts";
import { predictVerdict } from "./predicted-verdict.ts";

type Verdict = PredictedVerdict["verdict"];

/** Each assumed value that would, on its own, change a verdict that is otherwise decided. */
export function findFlips(workload: Workload, candidates: Candidates): Flip[] {
  const { verdict } = predictVerdict(workload, candidates);
  return Array.from(searchFlips(workload, candidates, verdict), (describe) => describe());
}

/** Whether `findFlips` would find any, given the verdict with every assumed value taken as true. */
export function hasFlip(workload: Workload, candidates: Candidates, verdict: Verdict): boolean {
  return !searchFlips(workload, candidates, verdict).next().done;
}

/** Most of a flip's cost is in narrowing it, so that is left to the function that stands for it. */
function* searchFlips(workload: Workload, candidates: Candidates, verdict: Verdict): Generator<() => Flip> {
  const { sensitivity } = triggerOf(workload);
  if (!sensitivity || verdict === "inconclusive") return;
  let isFound = false;
  for (const flip of searchAtOneTotal(workload, candidates, sensitivity, verdict)) {
    isFound = true;
    yield flip;
  }
  const atLimit = sensitivity.assumptions.includes("total") ? atPodsLimit(workload) : undefined;
  if (!atLimit) return;

  const inPods = listCandidates(atLimit, legacy, adjsOf(candidates));
  const below = { value: oomTotalBytes(atLimit), verdict: predictVerdict(atLimit, inPods).verdict };
  if (below.verdict !== verdict)
    yield () => ({ assumption: "total", subjects: [], below, above: { value: oomTotalBytes(workload), verdict } });
  else if (!isFound) yield* searchAtOneTotal(atLimit, inPods, sensitivity, verdict);
}

function adjsOf({ containers }: Candidates): Map<string, number> {
  return new Map(containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
}

function* searchAtOneTotal(
  workload: Workload,
  candidates: Candidates,
  sensitivity: Sensitivity,
  verdict: Verdict,
): Generator<() => Flip> {
  // Listing the assumed counts takes a prediction, even where there are none.
  const hasAssumedCount = candidates.containers.some(({ processesAssumed }) => processesAssumed);
  const assumptions = sensitivity.assumptions.filter((one) => one !== "processes" || hasAssumedCount);
  const values = listAssumedValues(workload, candidates, { ...sensitivity, assumptions });
  if (values.length === 0) return;
  const podsDeciding = decidingPods(workload, candidates, sensitivity);
  const adjs = adjsOf(candidates);
  const narrowed = new Set<Assumption>();
  const likenessOf = likenesses(workload, adjs);
  const found = new Map<string, VerdictAt | undefined>();
  for (const value of values) {
    let cut: Workload | undefined;
    const cutDown = (): Workload => {
      cut ??= withOnly(podsDeciding(value.pods), workload);
      return cut;
    };
    const at = (other: number): VerdictAt => {
      const varied = value.apply(cutDown(), other);
      return { value: other, verdict: predictVerdict(varied, listCandidates(varied, legacy, adjs)).verdict };
    };
    const assumed = { value: value.assumed, verdict };
    const likeness = likenessOf(value);
    if (!found.has(likeness)) found.set(likeness, findOtherVerdict(value, cutDown().pods, verdict, at));
    const other = found.get(likeness);
    if (!other) continue;
    yield () => {
      // Only the first of a sort is printed, and narrowing takes some 70 predictions.
      const ends = narrowed.has(value.assumption) ? [assumed, other] : narrow(assumed, other, at);
      narrowed.add(value.assumption);
      const [below = assumed, above = other] = ends.sort((a, b) => a.value - b.value);
      return { assumption: value.assumption, subjects: value.subjects, below, above };
    };
  }
}

/** Replicas that differ only in name flip a verdict alike, so one is tried for all. They get the same text. */
function likenesses(workload: Workload, adjs: ReadonlyMap<string, number>): (value: AssumedValue) => string {
  const named = podsNamedByRule(workload);
  const pods = new Map(workload.pods.map((pod) => [pod.name, pod]));
  return ({ assumption, subjects, pods: [name = ""] }) => {
    const pod = pods.get(name);
    const [subject = "", ...others] = subjects;
    if (!pod || named.has(name) || others.length > 0 || !subject.startsWith(`${name}/`))
      return `${assumption} ${subjects}`;
    const ids = pod.containers.map((container) => containerId(pod, container));
    const facts = ids.map((id) => [workload.usage.get(id), workload.processCounts.get(id), adjs.get(id)]);
    return JSON.stringify([assumption, ids.indexOf(subject), { ...pod, name: "" }, facts]);
  };
}

export function withOnly(pods: Pod[], workload: Workload): Workload {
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
  others: readonly Pod[],
  verdict: Verdict,
  at: (value: number) => VerdictAt,
): VerdictAt | undefined {
  const nearestFirst = [...new Set(alternatives(others))].sort((a, b) => Math.abs(a - assumed) - Math.abs(b - assumed));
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
