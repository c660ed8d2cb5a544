import { highest, lowest } from "../../model/numbers.ts";
import { formatBytes } from "../../model/quantity.ts";
import { UNKILLABLE_SCORE } from "../../model/score.ts";
import type { CellResult, ObservedKill, ObservedProcess, TrialResult, Verdict } from "../../verdict/result.ts";

/** So that no report relies on colour. */
export const VERDICT_MARKS: Record<Verdict, string> = { held: "✓", violated: "✗", inconclusive: "?", skipped: "–" };

export interface Duel {
  victim: ObservedProcess;
  /** The highest-ranked process of any other group. */
  rival: ObservedProcess;
}

export function validTrials({ trials }: CellResult): TrialResult[] {
  return trials.filter(({ valid }) => valid);
}

export function findDuel(kill: ObservedKill): Duel | undefined {
  const victim = kill.processes.find(({ pid }) => pid === kill.victim.pid);
  const rival = kill.processes.find(
    ({ group, oomScoreAdj }) => group !== victim?.group && oomScoreAdj !== UNKILLABLE_SCORE,
  );
  return victim && rival && { victim, rival };
}

/**
 * The first victim's lead over its rival in the valid trials. A kill's own `marginBytes` will not do: it passes over
 * rivals within the counting error, and is the leader's even when another died.
 */
export function describeMargin(cell: CellResult): string | undefined {
  const { plan } = cell;
  if (!plan) return undefined;
  const leads = validTrials(cell).flatMap(({ kills: [first] }) => {
    const duel = first && findDuel(first);
    return duel ? [(duel.victim.points - duel.rival.points) * plan.kernel.pageBytes] : [];
  });
  if (leads.length === 0) return undefined;
  const ends = new Set([lowest(leads), highest(leads)].map(formatBytes));
  return `${[...ends].join(" to ")} (counting error ${formatBytes(plan.countingErrorBytes)})`;
}

export function describeAgreement(cell: CellResult): string | undefined {
  const valid = validTrials(cell);
  if (valid.length === 0) return undefined;
  return `${valid.filter(({ modelAgrees }) => modelAgrees).length} of ${valid.length}`;
}
