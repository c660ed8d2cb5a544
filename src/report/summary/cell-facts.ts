import { KILLERS } from "../../model/race.ts";
import type { Plan } from "../../plan/plan.ts";
import { highest, lowest } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { plural } from "../../util/text.ts";
import type { CellResult, TrialResult, Verdict } from "../../verdict/result.ts";

const MOST_VICTIMS_NAMED = 4;

/** So that no report relies on colour. */
export const VERDICT_MARKS: Record<Verdict, string> = { held: "✓", violated: "✗", inconclusive: "?", skipped: "–" };

export function validTrials({ trials }: CellResult): TrialResult[] {
  return trials.filter(({ valid }) => valid);
}

/** What follows the verdict's word: who died, and by which rule that was judged. */
export function describeVerdict(cell: CellResult): string {
  const { plan, verdict, reason } = cell;
  // The verdict of `leak` is about the node staying Ready, which its reason says and a list of victims would not.
  if (plan?.trigger.kind === "paged-leak") return reason;
  const valid = validTrials(cell);
  const deciding = valid.filter(({ outcome }) => outcome === (verdict === "violated" ? "broken" : "met"));
  const [shown] = deciding;
  if (!plan || !shown || (verdict !== "held" && verdict !== "violated")) return reason;
  const killed = [
    ...new Set(shown.kills.map(({ victim }) => victim.group ?? `${victim.process} (outside the workload)`)),
  ];
  const acts = [
    killed.length > 0 && `the kernel killed ${inOrder(killed)}`,
    shown.evicted.length > 0 && `the kubelet evicted ${inOrder(shown.evicted)}`,
  ].filter(Boolean);
  if (acts.length === 0) return reason;
  const story = (shown.killer === "kubelet" ? acts.reverse() : acts).join(", and ");
  const outcome = verdict === "held" ? "met" : "broke";
  if (cell.trials.length === 1) return `${story}. That ${outcome} the rule "${plan.rule}".`;
  const counts = `${deciding.length} of ${plural(valid.length, "valid trial")}`;
  return `${counts} ${outcome} the rule "${plan.rule}". In trial ${cell.trials.indexOf(shown) + 1}, ${story}.`;
}

function inOrder(names: readonly string[]): string {
  const rest = names.length - MOST_VICTIMS_NAMED;
  return [...names.slice(0, MOST_VICTIMS_NAMED), ...(rest > 0 ? [`${rest} more`] : [])].join(", then ");
}

/** Without this, a pinned pod's oom_score_adj looks like a mistake of the formula under test. */
export function describePinned({ assumptions }: Plan): string | undefined {
  const pinned = Object.entries(assumptions.pinnedAdjs).map(([id, adj]) => `${id} at oom_score_adj ${adj}`);
  if (pinned.length === 0) return undefined;
  return `the workload pins ${listSome(pinned)}, whichever formula is tested, as if the pod had started before the formula changed`;
}

/** The margin by which the rule held or broke in the valid trials. Of several deaths, the one that decided counts. */
export function describeMargin(cell: CellResult, meaning = ""): string | undefined {
  const { plan } = cell;
  if (!plan || plan.pressure === "live") return undefined;
  const margins = validTrials(cell).flatMap(({ kills }) => {
    const violatingVictims = kills.find(({ victim }, position) =>
      plan.deaths[position]?.violatingVictims.includes(victim.group ?? ""),
    );
    const deciding = (violatingVictims ? [violatingVictims] : kills).flatMap(
      ({ ruleMarginBytes }) => ruleMarginBytes ?? [],
    );
    return deciding.length > 0 ? [lowest(deciding)] : [];
  });
  if (margins.length === 0) return undefined;
  const ends = new Set([lowest(margins), highest(margins)].map(formatBytes));
  return `${[...ends].join(" to ")}${meaning} (the kernel's counts are exact to ${formatBytes(plan.countingErrorBytes)})`;
}

export function describeAssumptions({ plan }: CellResult): string | undefined {
  const containers = plan?.containers ?? [];
  const sizes = containers.filter(({ usageAssumed }) => usageAssumed).map(({ id }) => id);
  const counts = containers
    .filter(({ processesAssumed }) => processesAssumed && plan?.pressure !== "slow")
    .map(({ id }) => id);
  const splits = containers.filter(({ splitAssumed }) => splitAssumed && plan?.pressure !== "slow").map(({ id }) => id);
  const parts = [
    ...(sizes.length > 0 ? [`the usage of ${listSome(sizes)}`] : []),
    ...(counts.length > 0 ? [`one process in ${listSome(counts)}`] : []),
    ...(splits.length > 0 ? [`equal processes in ${listSome(splits)}`] : []),
  ];
  return parts.join("; ") || undefined;
}

/** How often each killer was the first to act, in a live cell's valid trials. */
export function describeFirstKillers(cell: CellResult): string | undefined {
  const valid = validTrials(cell);
  if (cell.pressure !== "live" || !valid.some(({ killer }) => killer)) return undefined;
  const counts = KILLERS.flatMap((killer) => {
    const { length } = valid.filter((trial) => trial.killer === killer);
    return length > 0 ? `the ${killer} in ${length}` : [];
  });
  return `${counts.join(" and ")} of ${plural(valid.length, "valid trial")}`;
}

/** A plan of `leak` predicts no victim, so its trials can neither agree nor disagree with the model. */
export function predictsVictims({ plan }: CellResult): boolean {
  return plan?.trigger.kind !== "paged-leak";
}

export function describeAgreement(cell: CellResult): string | undefined {
  const valid = validTrials(cell);
  if (valid.length === 0 || !predictsVictims(cell)) return undefined;
  return `${valid.filter(({ modelAgrees }) => modelAgrees).length} of ${valid.length}`;
}
