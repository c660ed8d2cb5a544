export const UNKILLABLE_ADJ = -1000;
const INIT_PID = 1;

export interface Ranked<Item> {
  item: Item;
  /** In whichever unit the caller gave it. */
  badness: number;
}

/**
 * The kernel's order of victims. The kernel never picks a task at -1000 or the machine's init. Of two tasks with equal
 * badness, it picks the later one.
 */
export function rankByBadness<Item extends { oomScoreAdj: number; pid?: number }>(
  items: readonly Item[],
  badnessOf: (item: Item) => number,
): Ranked<Item>[] {
  return items
    .filter(({ oomScoreAdj, pid }) => oomScoreAdj !== UNKILLABLE_ADJ && pid !== INIT_PID)
    .map((item) => ({ item, badness: badnessOf(item) }))
    .reverse()
    .sort((a, b) => b.badness - a.badness);
}

/** The lead in badness of the highest matching item over the highest other item. Null if either set is empty. */
export function marginOf<Item>(ranked: readonly Ranked<Item>[], isAmong: (item: Item) => boolean): number | null {
  const first = ranked.find(({ item }) => isAmong(item));
  const runnerUp = ranked.find(({ item }) => !isAmong(item));
  return first && runnerUp ? first.badness - runnerUp.badness : null;
}

/** The ids that the kernel could pick, given its counting error, and their margin over the rest. */
export function findPossibleVictims<Item>(
  ranked: readonly Ranked<Item>[],
  idOf: (item: Item) => string,
  countingError: number,
): { ids: string[]; margin: number | null } {
  const top = ranked[0]?.badness ?? 0;
  const ids = new Set(ranked.filter(({ badness }) => top - badness <= countingError).map(({ item }) => idOf(item)));
  return { ids: [...ids], margin: marginOf(ranked, (item) => ids.has(idOf(item))) };
}

/** True when the kernel's own imprecision could decide between a pass and a failure. */
export function isTooCloseToCall(possibleVictims: readonly string[], violatingVictims: readonly string[]): boolean {
  const violating = new Set(violatingVictims);
  return possibleVictims.some((id) => violating.has(id)) && possibleVictims.some((id) => !violating.has(id));
}
