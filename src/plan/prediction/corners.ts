// A corner is a combination of assumed values that is most likely to change a verdict. If the verdict is the same at
// all corners, it is the same at any other combination.

import { HIGHEST_USER_PRIORITY, podNameOf } from "../../kubernetes/pod.ts";
import type { PlannedDeath, PredictedVerdict } from "../../model/rule.ts";
import { resolveIds, type Workload } from "../../workload/workload.ts";
import { type AssumedValue, type Choices, podsNamedByRule } from "./assumed-values.ts";

/** Steps of 8Mi, which is less than the band in which two evictions are too close to call. */
const OVERHEAD_STEPS = 128;
const STEPS_OF_SEVERAL_OVERHEADS = 16;

export interface Search {
  workload: Workload;
  values: readonly AssumedValue[];
  /** The verdict at the assumed values. */
  verdict: PredictedVerdict["verdict"];
  deathsWith(choices: Choices): PlannedDeath[];
}

export function* listCorners(search: Search): Generator<Choices> {
  const { workload, values, verdict } = search;
  const order = orderOf(workload);
  const isClass = ({ assumption }: AssumedValue): boolean => assumption === "priority" || assumption === "overhead";
  // A class can have both pods that must survive and pods that may die. Neither end of its range is then the worst, so
  // values in between are tried.
  const named = values.some(isClass) ? podsNamedByRule(workload) : undefined;
  const seeksOrder = order !== undefined && verdict === "violated";
  const shared = values.filter(
    (one) =>
      isClass(one) &&
      one.pods.some((pod) => named?.has(pod)) &&
      (one.pods.length > 1 || (seeksOrder && one.assumption === "priority")),
  );
  const rest = { ...search, values: values.filter((one) => !shared.includes(one)) };
  for (const fixed of combine(shared, (one) => valuesOfClass(workload, one, shared))) {
    if (seeksOrder) yield* cornersThatKeepOrder(rest, order, fixed);
    else yield* cornersBySide(rest, fixed);
  }
}

function orderOf({ pressure, expect }: Workload): string[] | undefined {
  return (pressure === "slow" ? expect?.evicted : undefined) ?? expect?.order;
}

function* combine([first, ...rest]: AssumedValue[], valuesOf: (one: AssumedValue) => number[]): Generator<Choices> {
  if (!first) return yield [];
  const values = valuesOf(first);
  for (const others of combine(rest, valuesOf)) for (const value of values) yield [[first, value], ...others];
}

function valuesOfClass(workload: Workload, { assumption, early, late }: AssumedValue, all: AssumedValue[]): number[] {
  const count = all.filter((one) => one.assumption === assumption).length;
  const steps = count > 1 ? STEPS_OF_SEVERAL_OVERHEADS : OVERHEAD_STEPS;
  if (assumption === "overhead") return Array.from({ length: steps + 1 }, (_, step) => (step * late) / steps);
  if ((orderOf(workload)?.length ?? 1) === 1) return [early, late];
  const known = [...new Set(workload.pods.map(({ priority }) => priority))];
  const near = known.flatMap((priority) => [priority, priority - 1, priority + 1]);
  return [...new Set([...near, early, late])].filter((priority) => priority <= HIGHEST_USER_PRIORITY);
}

/**
 * To test "held", the containers whose death would break the rule die early, and all others late. To test "violated",
 * it is the other way round.
 */
function* cornersBySide({ workload, values, verdict, deathsWith }: Search, fixed: Choices): Generator<Choices> {
  const usages = values.filter(({ assumption }) => assumption === "usage");
  const others = values.filter(({ assumption }) => assumption !== "usage");
  const { survives, victim } = workload.expect ?? {};
  const worstFor = (death: PlannedDeath | undefined): ((one: AssumedValue) => number) => {
    const violating = new Set(death?.violatingVictims);
    return ({ subject, pods, early, late }) =>
      violating.has(workload.pressure === "slow" ? (pods[0] ?? "") : subject) === (verdict === "held") ? early : late;
  };
  // Containers share their pod's request and limit. So each container is also tried with all of that memory to itself.
  const turns = [undefined, ...new Set(usages.map(({ indexInPod }) => indexInPod).filter((one) => one !== undefined))];
  const usagesAt = (sizeOf: (one: AssumedValue) => number): Choices[] =>
    turns.map((turn) => [
      ...fixed,
      ...usages.map((one) => [one, turn === undefined || turn === one.indexInPod ? sizeOf(one) : one.late] as const),
    ]);
  const completed = (choices: Choices, choose: (one: AssumedValue) => number): Choices => [
    ...choices,
    ...others.map((one) => [one, choose(one)] as const),
  ];

  if (survives || victim || orderOf(workload)) {
    for (const worst of deathsWith([]).map(worstFor))
      for (const sized of usagesAt(worst)) yield completed(sized, worst);
    // With no group kill, a container of several processes can die twice in an order.
    if (!workload.groupKill && orderOf(workload)) yield completed(fixed, ({ late }) => late);
    return;
  }
  // Under the inversion rule, a usage also decides whether its container's death would break the rule.
  const sizes = [withinRequest];
  if (verdict === "violated" || turns.length > 1) sizes.push(({ late }) => late);
  // A container above its request cannot break the rule by dying, but such a usage can undo a violation. If only one
  // container is within its request, moving it above can also leave nothing to test.
  if (verdict === "violated" || (usages.length > 0 && deathsWith([])[0]?.violatingVictims.length === 1))
    sizes.unshift(aboveRequest, ({ early }) => early);
  for (const sized of usages.length > 0 ? sizes.flatMap(usagesAt) : [fixed])
    yield others.length > 0 ? completed(sized, worstFor(deathsWith(sized)[0])) : sized;
}

function withinRequest({ late, withinBytes = late }: AssumedValue): number {
  return withinBytes;
}

/** A container whose limit keeps it within its request dies late instead. */
function aboveRequest(usage: AssumedValue): number {
  return usage.early > withinRequest(usage) ? usage.early : usage.late;
}

/** Each expected victim dies as early as it can without overtaking those before it. All others die late. */
function* cornersThatKeepOrder(
  { workload, values, deathsWith }: Search,
  order: readonly string[],
  fixed: Choices,
): Generator<Choices> {
  const isSlow = workload.pressure === "slow";
  const victimOf = (id: string): string => (isSlow ? podNameOf(id) : id);
  const positions = new Map<string, number>();
  for (const [position, name] of order.entries()) {
    const next = resolveIds(workload, [name]).find((id) => !positions.has(victimOf(id)));
    if (next) positions.set(victimOf(next), isSlow ? positions.size : position);
  }
  const sized = new Set(values.flatMap(({ assumption, subject }) => (assumption === "usage" ? subject : [])));
  // By varying an assumed usage, a single process can reach every rank. So that container's process count need not
  // vary.
  const varied = values.filter(({ assumption, subject }) => assumption !== "processes" || !sized.has(subject));
  // The second round also accepts values at which victims tie.
  for (const quantifier of ["every", "some"] as const) {
    const chosen = new Map([...fixed, ...varied.map((one) => [one, one.late] as const)]);
    const keepsFirst = (count: number): boolean =>
      count === 0 ||
      deathsWith([...chosen])
        .slice(0, count)
        .every((death) => death.predictedVictims[quantifier]((id) => !death.violatingVictims.includes(id)));
    const isKept = [...positions].every(([victim, position]) => {
      for (const one of varied.filter(({ subject, pods }) => (isSlow ? pods[0] : subject) === victim)) {
        const passes = (value: number): boolean => chosen.set(one, value) && keepsFirst(position);
        chosen.set(one, passes(one.early) ? one.early : lastWhere(one.late, one.early, passes));
      }
      return keepsFirst(position + 1);
    });
    if (isKept) yield [...chosen];
  }
}

/** Bisects for the last whole number that passes, on the way from `start`, which passes, to `end`, which does not. */
export function lastWhere(start: number, end: number, passes: (value: number) => boolean): number {
  if (Math.abs(start - end) <= 1) return start;
  const middle = Math.floor((start + end) / 2);
  return passes(middle) ? lastWhere(middle, end, passes) : lastWhere(start, middle, passes);
}
