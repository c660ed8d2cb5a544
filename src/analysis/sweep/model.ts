import { Diagnostics } from "../../input/diagnostics.ts";
import { fieldAt } from "../../input/field.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { containerId, type Pod, runningContainers, totalMemoryRequest } from "../../kubernetes/pod.ts";
import type { NamedPod } from "../../manifests/name-pods.ts";
import { findPodMistakes } from "../../manifests/pod-mistakes.ts";
import { whyNodeDoesNotFit } from "../../plan/fit.ts";
import {
  leadingPods,
  listAssumedValues,
  podsNamedByRule,
  withChoices,
  withOnly,
} from "../../plan/prediction/assumed-values.ts";
import { reasonUnder, verdictUnder } from "../../plan/prediction/prediction.ts";
import { triggerOf } from "../../plan/triggers/choose-trigger.ts";
import { InputError } from "../../util/errors.ts";
import { formatBytes } from "../../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { listCandidates, overrunsLimit } from "../../workload/candidates.ts";
import { checkLimits } from "../../workload/limit-mistakes.ts";
import { atPodsLimit } from "../../workload/model-node.ts";
import type { StatedUsage } from "../../workload/read-usage.ts";
import { underNeededPressures, type Workload } from "../../workload/workload.ts";
import { type Axis, NODE_MEMORY } from "./axis.ts";
import type { Outcome, Point } from "./sweep-result.ts";
import { variedPodNames, workloadAt } from "./workload-at.ts";

export interface PointOutcome {
  verdict: Outcome;
  whyImpossible?: string;
}

/** What `predict` says at any point, under one formula. */
export interface FormulaModel {
  formula: Formula;
  /** Why the point is impossible, if it is. The answer is the same under every formula. */
  whyRuledOut(point: Point): string | undefined;
  outcomeAt(point: Point): PointOutcome;
  /** This is much slower than computing the outcome alone. */
  reasonAt(point: Point): string;
}

export function modelsOf(workload: Workload, axes: readonly Axis[], formulas: readonly Formula[]): FormulaModel[] {
  const test = (workload.pressure === "live" ? liveImpossibilityTest : impossibilityTest)(workload, axes);
  const tested = new Map<number | undefined, Map<number | undefined, string | undefined>>();
  const whyRuledOut = (point: Point): string | undefined => {
    const row = remember(tested, point[1], () => new Map());
    return remember(row, point[0], () => test(point));
  };
  const cutAt = relevantPods(workload, variedPodNames(axes));
  const sizeIndex = axes.findIndex(({ field }) => field === NODE_MEMORY);

  return formulas.map((formula) => {
    const cuts = new Map<number, Workload>();
    const relevantAt = (point: Point): Workload => {
      // If only the node's size varies, each reduced workload would be used once, so reducing it would not pay.
      if (!cutAt || (sizeIndex >= 0 && axes.length === 1)) return workload;
      return remember(cuts, point[sizeIndex] ?? workload.nodeMemoryBytes, (bytes) => cutAt(bytes, formula));
    };
    const outcomeAt = (point: Point): PointOutcome => {
      const whyImpossible = whyRuledOut(point);
      if (whyImpossible) return { verdict: "impossible", whyImpossible };
      try {
        return { verdict: verdictUnder(workloadAt(relevantAt(point), axes, point), formula) };
      } catch (error) {
        // At this point, an expression may have no value, or an expected order may have more victims than there are
        // processes.
        if (error instanceof InputError) return { verdict: "impossible", whyImpossible: error.message };
        throw error;
      }
    };
    const reasonAt = (point: Point): string =>
      outcomeAt(point).whyImpossible ?? reasonUnder(workloadAt(workload, axes, point), formula);
    return { formula, whyRuledOut, outcomeAt, reasonAt };
  });
}

function remember<Key, Value>(known: Map<Key, Value>, key: Key, compute: (key: Key) => Value): Value {
  if (!known.has(key)) known.set(key, compute(key));
  return known.get(key) as Value;
}

/** With fewer pods than this, leaving pods out costs more time than it saves. */
const FEWEST_PODS_TO_CUT = 4;

/**
 * Returns a function that removes the pods that cannot affect the verdict at a node size and a formula. Those pods are
 * irrelevant whatever the `varied` pods use and whatever the assumed values are. The result is undefined if any pod may
 * affect the verdict.
 */
export function relevantPods(
  workload: Workload,
  varied: ReadonlySet<string>,
): ((nodeMemoryBytes: number, formula: Formula) => Workload) | undefined {
  const kept = new Set([...varied, ...podsNamedByRule(workload)]);
  const others = workload.pods.filter(({ name }) => !kept.has(name));
  if (others.length < FEWEST_PODS_TO_CUT || !canBeCut(workload)) return undefined;

  return (nodeMemoryBytes, formula) => {
    const names = new Set(kept);
    for (const one of underNeededPressures({ ...workload, nodeMemoryBytes, pods: others })) {
      const { sensitivity } = triggerOf(one);
      if (!sensitivity) return workload;
      const values = listAssumedValues(one, listCandidates(one, formula), sensitivity);
      // In each tried combination of assumed values, the containers of one ranking all die early or all die late. So
      // only the first containers at those two extremes matter.
      for (const end of values.length > 0 ? (["early", "late"] as const) : (["early"] as const)) {
        const choices = values.flatMap((value) => (value[end] === value.assumed ? [] : [[value, value[end]] as const]));
        const candidates = listCandidates(withChoices(one, choices), formula);
        // A varied usage can bring the pods' limit into play, so the present usage must not rule that limit out.
        for (const atTotal of [one, atPodsLimit({ ...one, usage: new Map() }) ?? []].flat())
          for (const name of leadingPods(atTotal, candidates, sensitivity)) names.add(name);
      }
    }
    // All the usage stays, since its sum says whether the pods' cgroup could run out first.
    return { ...workload, pods: workload.pods.filter(({ name }) => names.has(name)) };
  };
}

/**
 * No pod can be left out if a size, priority or overhead is assumed, since any pod could then rank first. An expected
 * order can also involve any pod.
 */
function canBeCut(workload: Workload): boolean {
  const { pods, usage, expect, unknownPriorityClasses, unknownRuntimeClasses } = workload;
  const isStated = (pod: Pod): boolean => runningContainers(pod).every((one) => usage.has(containerId(pod, one)));
  const isSlow = underNeededPressures(workload).some(({ pressure }) => pressure === "slow");
  const hasUnknownClass = unknownPriorityClasses.length + unknownRuntimeClasses.size > 0;
  return pods.every(isStated) && !expect?.order && !(isSlow && hasUnknownClass);
}

/** Why a point could not exist: its file would be refused, or no such node could hold it. */
function impossibilityTest(workload: Workload, axes: readonly Axis[]): (point: Point) => string | undefined {
  const names = variedPodNames(axes);
  const [own, others] = [true, false].map((isVaried) =>
    workload.pods.filter(({ name }) => names.has(name) === isVaried),
  );
  const ofOwnPods = { ...withOnly(own ?? [], workload), outside: [] };
  // The other pods are the same at every point. So they are added up once, and one placeholder pod has their total
  // request.
  const fixed = listCandidates(withOnly(others ?? [], workload), legacy);
  const overrunning = fixed.containers.filter(overrunsLimit);
  const allOthers: Pod = {
    name: "",
    containers: [],
    priority: 0,
    overheadMemoryBytes: totalMemoryRequest(others ?? []),
  };

  return (point) => {
    const varied = workloadAt(ofOwnPods, axes, point);
    for (const pod of varied.pods) {
      const mistake = findMistake(varied, pod);
      if (mistake) return mistake;
    }
    const listed = listCandidates(varied, legacy);
    const containers = [...listed.containers, ...overrunning];
    if (workload.domain === "container" && !containers.some(overrunsLimit))
      return "no container bursts past its own limit, which domain: container needs";
    const whole = { ...varied, pods: [...varied.pods, allOthers] };
    const groups = [...listed.groups, ...fixed.groups];
    return whyNodeDoesNotFit(whole, { ...listed, containers, groups }) ?? whyReservationDoesNotFit(whole);
  };
}

/** An eviction threshold is compared with all pods together, so no pod is left out. */
function liveImpossibilityTest(workload: Workload, axes: readonly Axis[]): (point: Point) => string | undefined {
  const names = variedPodNames(axes);
  return (point) => {
    const varied = workloadAt(workload, axes, point);
    for (const pod of varied.pods.filter(({ name }) => names.has(name))) {
      // Under live pressure, any container may burst past its own limit.
      const mistake = findMistake({ ...varied, domain: "container" }, pod);
      if (mistake) return mistake;
    }
    return triggerOf(varied).whyPointless?.(varied) ?? whyNodeDoesNotFit(varied, listCandidates(varied, legacy));
  };
}

/** Applies the same rules as for a workload file. */
function findMistake({ usage, domain }: Workload, pod: Pod): string | undefined {
  const [refused] = findPodMistakes(pod);
  if (refused) return `${pod.name}: the API server would refuse it, as ${refused.message}`;
  const stated = new Map<string, StatedUsage>();
  for (const container of pod.containers) {
    const id = containerId(pod, container);
    const own = usage.get(id);
    const tiny = own?.processes.find(({ burstBytes }) => burstBytes < SMALLEST_PROCESS_BYTES);
    if (tiny)
      return `${id}: each process would hold ${formatBytes(tiny.burstBytes)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`;
    stated.set(id, { id, field: fieldAt(id, undefined), usage: own });
  }
  const diagnostics = new Diagnostics(() => {});
  // The check reads nothing from a pod's source but the place to name in a message.
  const named = { pod, source: { specField: fieldAt(pod.name, undefined) } } as NamedPod;
  checkLimits([named], stated, domain, diagnostics);
  return diagnostics.mistakes[0];
}

function whyReservationDoesNotFit({ nodeMemoryBytes, reservedBytes, pods }: Workload): string | undefined {
  if (reservedBytes === 0) return undefined;
  const requestedBytes = totalMemoryRequest(pods);
  if (requestedBytes + reservedBytes <= nodeMemoryBytes) return undefined;
  return `the pods request ${formatBytes(requestedBytes)} and the Node reserves ${formatBytes(reservedBytes)} for the system, so a node of ${formatBytes(nodeMemoryBytes)} would not admit them`;
}
