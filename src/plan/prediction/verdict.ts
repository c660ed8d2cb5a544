// A workload's verdict at the assumed values, and the other values that would change it.

import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { podNameOf } from "../../kubernetes/pod.ts";
import { findTieWithProcessOne, judgeDeaths, type PlannedDeath, type PredictedVerdict } from "../../model/rule.ts";
import { groupBy } from "../../util/group-by.ts";
import { type Candidates, listCandidates } from "../../workload/candidates.ts";
import { findSurvivors } from "../../workload/expectation.ts";
import { atPodsLimit } from "../../workload/model-node.ts";
import { oomTotalBytes, type Workload } from "../../workload/workload.ts";
import type { Flip, VerdictAt } from "../flip.ts";
import { findNothingToTest, type Plan } from "../plan.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";
import {
  type Choices,
  leadingPods,
  listAssumedValues,
  podsNamedByRule,
  withChoices,
  withOnly,
} from "./assumed-values.ts";
import { lastWhere, listCorners, type Search } from "./corners.ts";

type Verdict = PredictedVerdict["verdict"];

const MOST_FLIPS = 3;
/** Beyond this many values, a flip may name a value that it does not need. */
const MOST_VALUES_SINGLED_OUT = 4;
/** With more values than this, checking which of them are needed would take too long on a large node. */
const MOST_VALUES_SIFTED = 200;

/** The verdict if every assumed value is right. */
export function predictVerdict(workload: Workload, candidates: Candidates): PredictedVerdict {
  const own = triggerOf(workload).predictVerdict?.(workload, candidates);
  if (own) return own;
  const { containers, groups } = candidates;
  const deaths = triggerOf(workload).predictDeaths(workload, candidates);
  const mustSurvive = findSurvivors(workload, groups).map(({ id }) => id);
  return verdictOfDeaths(workload, { deaths, containers, groups, mustSurvive });
}

/** The verdict for the deaths that a plan expects on its test node, if every assumed value is right. */
export function verdictOfDeaths(
  workload: Workload,
  planned: Pick<Plan, "deaths" | "containers" | "groups" | "mustSurvive">,
): PredictedVerdict {
  const undecided = findNothingToTest(planned) ?? findTieWithProcessOne(planned, workload.groupKill);
  if (undecided) return { verdict: "inconclusive", reason: undecided };
  const judged = judgeDeaths(planned.deaths, triggerOf(workload).fate);
  const fault = workload.measuredNode?.fault;
  return fault && judged.verdict === "held" ? { verdict: "inconclusive", reason: fault } : judged;
}

/** A few ways in which assumed values, alone or together, would change a verdict that is otherwise decided. */
export function findFlips(workload: Workload, candidates: Candidates): Flip[] {
  const { verdict } = predictVerdict(workload, candidates);
  return Array.from(searchFlips(workload, candidates, verdict), (describe) => describe());
}

/** Whether `findFlips` would find any, given the verdict with every assumed value taken as true. */
export function hasFlip(workload: Workload, candidates: Candidates, verdict: Verdict): boolean {
  return !searchFlips(workload, candidates, verdict).next().done;
}

/** Describing a flip costs far more than finding it, so this yields functions that describe. */
function* searchFlips(workload: Workload, candidates: Candidates, verdict: Verdict): Generator<() => Flip> {
  if (verdict === "inconclusive" || !triggerOf(workload).sensitivity) return;
  const isFound = yield* searchAtOneTotal(workload, candidates, verdict);
  const atLimit = workload.pressure === "sudden" && atPodsLimit(workload);
  if (!atLimit) return;

  const inPods = listCandidates(atLimit, legacy, adjsOf(candidates));
  const below = { value: oomTotalBytes(atLimit), verdict: predictVerdict(atLimit, inPods).verdict };
  const total = { assumption: "total" as const, subjects: [] };
  if (below.verdict !== verdict) yield () => ({ ...total, below, above: { value: oomTotalBytes(workload), verdict } });
  else if (!isFound) yield* searchAtOneTotal(atLimit, inPods, verdict, [{ ...total, value: below.value }]);
}

function adjsOf({ containers }: Candidates): Map<string, number> {
  return new Map(containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
}

interface FlipSearch extends Search {
  candidatesOf(workload: Workload): Candidates;
  verdictOf(workload: Workload): Verdict;
}

/** Returns whether it found a flip. */
function* searchAtOneTotal(
  workload: Workload,
  candidates: Candidates,
  verdict: Verdict,
  total: Flip["together"] = [],
): Generator<() => Flip, boolean> {
  const { sensitivity, predictDeaths } = triggerOf(workload);
  const values = sensitivity ? listAssumedValues(workload, candidates, sensitivity) : [];
  if (values.length === 0) return false;
  const adjs = adjsOf(candidates);
  const candidatesOf = (one: Workload): Candidates =>
    one === workload ? candidates : listCandidates(one, legacy, adjs);
  const verdictOf = (one: Workload): Verdict => predictVerdict(one, candidatesOf(one)).verdict;
  const deathsWith = (choices: Choices): PlannedDeath[] => {
    const varied = choices.length > 0 ? withChoices(workload, choices.filter(isChange)) : workload;
    return predictDeaths(varied, candidatesOf(varied));
  };
  const search: FlipSearch = { workload, values, verdict, deathsWith, candidatesOf, verdictOf };

  for (let count = 0; count < MOST_FLIPS; count += 1) {
    let needed: Choices[] = [];
    const worst = findOtherVerdict(search);
    if (!worst) return count > 0;
    const { choices, verdict: other } = worst;
    yield () => {
      needed = findNeededChoices(search, choices, other);
      return describeFlip(search, needed, other, total);
    };
    const described = new Set(needed.flat().map(([one]) => one));
    search.values = search.values.filter((one) => !described.has(one));
  }
  return true;
}

/** Choices with the opposite verdict, or else with an inconclusive one. */
function findOtherVerdict(search: FlipSearch): { choices: Choices; verdict: Verdict } | undefined {
  const { workload, verdict, verdictOf, deathsWith } = search;
  const verdictWith = (choices: Choices): Verdict =>
    choices.length > 0 ? verdictOf(withChoices(workload, choices)) : verdict;
  let undecided: Choices | undefined;
  for (const corner of listCorners(search)) {
    const choices = corner.filter(isChange);
    const other = verdictWith(choices);
    if (other === verdict) continue;
    if (other !== "inconclusive") return { choices, verdict: other };
    undecided ??= choices;
    // With all of a corner's values there may be nothing to test, although the victim's values alone give the opposite
    // verdict.
    const victim = podNameOf(deathsWith(choices)[0]?.predictedVictims[0] ?? "");
    const own = choices.filter(([{ pods }]) => pods.includes(victim));
    const alone = verdictWith(own);
    if (alone !== verdict && alone !== "inconclusive") return { choices: own, verdict: alone };
  }
  return undecided && { choices: undecided, verdict: "inconclusive" };
}

function isChange([{ assumed }, value]: Choices[number]): boolean {
  return value !== assumed;
}

/**
 * The few choices of a corner that are needed for its verdict. Each list has the same choice for all replicas of one
 * container.
 */
function findNeededChoices(
  { workload, deathsWith, verdictOf }: FlipSearch,
  corner: Choices,
  other: Verdict,
): Choices[] {
  const templates = new Map(workload.replicas.flatMap((ids) => ids.map((id) => [id, ids[0]])));
  const keyOf = ([{ assumption, subject, assumed }, value]: Choices[number]): string =>
    [assumption, templates.get(subject) ?? subject, assumed, value].join(" ");
  const deaths = [...deathsWith([]), ...deathsWith(corner)];
  const victims = new Set(deaths.flatMap(({ predictedVictims }) => predictedVictims.map(podNameOf)));
  const hasVictim = (choices: Choices): number =>
    Number(choices.some(([{ pods }]) => pods.some((pod) => victims.has(pod))));
  // The victims' values are the likeliest to be needed, so they are tried first.
  let left: Choices[] = [...groupBy(corner, keyOf).values()].sort((a, b) => hasVictim(b) - hasVictim(a));
  const needed: Choices[] = [];
  const fallsShort = (count: number): boolean =>
    verdictOf(withChoices(workload, usagesFirst([...needed, ...left.slice(0, count)].flat()))) !== other;
  while (left.length > 0 && needed.length < MOST_VALUES_SINGLED_OUT) {
    if (needed.length > 0 && !fallsShort(0)) return needed;
    let enough = 1;
    while (enough < left.length && fallsShort(enough)) enough *= 2;
    const index = lastWhere(Math.floor(enough / 2), Math.min(enough, left.length), fallsShort);
    needed.push(left[index] ?? []);
    left = left.slice(0, index);
    if (index > MOST_VALUES_SIFTED && fallsShort(0)) break;
  }
  return [...needed, ...left];
}

function usagesFirst(choices: Choices): Choices {
  return choices.toSorted(([a], [b]) => Number(b.assumption === "usage") - Number(a.assumption === "usage"));
}

/** Finds where the first of the needed choices changes the verdict, with the other needed choices in place. */
function describeFlip(
  { workload, candidatesOf, verdictOf }: FlipSearch,
  [first = [], ...others]: Choices[],
  other: Verdict,
  total: Flip["together"] = [],
): Flip {
  const nameOf = (choices: Choices): NonNullable<Flip["together"]>[number] => ({
    assumption: choices[0]?.[0].assumption ?? "usage",
    subjects: choices.map(([{ subject }]) => subject),
    value: choices[0]?.[1] ?? 0,
  });
  // Bisecting takes some 70 predictions, so pods that cannot decide are left out.
  const kept = new Set([...podsNamedByRule(workload), ...[first, ...others].flat().flatMap(([{ pods }]) => pods)]);
  const rest = { ...workload, pods: workload.pods.filter(({ name }) => !kept.has(name)) };
  const { sensitivity } = triggerOf(workload);
  for (const name of sensitivity ? leadingPods(rest, candidatesOf(rest), sensitivity) : []) kept.add(name);
  const pods = workload.pods.filter(({ name }) => kept.has(name));
  const cut = withOnly(pods, workload);
  const at = (value: number): VerdictAt => {
    const choices = usagesFirst([...others.flat(), ...first.map(([one]) => [one, value] as const)]);
    return { value, verdict: verdictOf(withChoices(cut, choices)) };
  };
  const { value: end, ...name } = nameOf(first);
  const start = at(first[0]?.[0].assumed ?? 0);
  const near = at(lastWhere(start.value, end, (value) => at(value).verdict === start.verdict));
  const far = { value: lastWhere(end, near.value, (value) => at(value).verdict === other), verdict: other };
  const together = [...others.map(nameOf), ...total];
  const [below, above] = near.value < far.value ? [near, far] : [far, near];
  return { ...name, below, above, ...(together.length > 0 && { together }) };
}
