import { sum } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { type Incident, type LoggedProcess, soleContainer } from "../explain/incident.ts";

/** Logged processes that one group of stress processes will represent. */
export interface LoggedGroup {
  /** The victim if it is in this group, and otherwise the process with the highest badness. */
  row: LoggedProcess;
  count: number;
  /** The size of each process. */
  bytes: number;
  isVictim: boolean;
  /** Whether oomlab's model ranks this group first. */
  ranksFirst: boolean;
}

export interface Budget {
  totalBytes: number;
  smallestBytes: number;
}

const MOST_GROUPS = 8;
const MOST_ALIKE = 64;
/** The kernel could not tell processes this close apart either. */
const ALIKE_WITHIN_BYTES = MiB;

/** Chooses the processes to reproduce: the victim, and then those with the highest badness for as long as they fit. */
export function chooseGroups({ rows, victim, event }: Incident, { totalBytes, smallestBytes }: Budget): LoggedGroup[] {
  const isAlike = (a: LoggedProcess, b: LoggedProcess): boolean =>
    a.task.oomScoreAdj === b.task.oomScoreAdj &&
    Math.abs(a.badness - b.badness) * (event.pageSize ?? 0) <= ALIKE_WITHIN_BYTES &&
    (soleContainer(a.fits) ?? soleContainer(b.fits))?.id === (soleContainer(b.fits) ?? soleContainer(a.fits))?.id;
  const groups: LoggedGroup[] = [];
  for (const row of victim.row ? [victim.row, ...rows.filter((one) => one !== victim.row)] : rows) {
    const group = groups.find((one) => isAlike(one.row, row));
    const ranksFirst = row === rows[0];
    if (group)
      Object.assign(group, {
        count: Math.min(MOST_ALIKE, group.count + 1),
        ranksFirst: group.ranksFirst || ranksFirst,
      });
    else if (groups.length < MOST_GROUPS)
      groups.push({
        row,
        count: 1,
        bytes: Math.max(row.bytes, smallestBytes),
        isVictim: row === victim.row,
        ranksFirst,
      });
  }

  const sizeOf = (list: readonly LoggedGroup[]): number => sum(list.map(({ count, bytes }) => count * bytes));
  let chosen = groups.filter(({ isVictim, ranksFirst }) => isVictim || ranksFirst);
  // Shared pages count in every process that maps them, so a table can add up to more than there was.
  if (sizeOf(chosen) > totalBytes) chosen = chosen.map((group) => ({ ...group, count: 1 }));
  const others = groups.filter(({ isVictim, ranksFirst }) => !isVictim && !ranksFirst);
  const needed = [...chosen, ...others.slice(0, 1).map((group) => ({ ...group, count: 1 }))];
  // A test needs a second candidate, so all sizes shrink by one factor to make room for it. The caller checks that the
  // order is unchanged.
  const share = (totalBytes - needed.length * smallestBytes) / sizeOf(needed);
  if (sizeOf(needed) > totalBytes)
    return needed.map((group) => ({ ...group, bytes: Math.max(smallestBytes, group.bytes * share) }));
  for (const other of others) {
    const count = Math.min(other.count, Math.floor((totalBytes - sizeOf(chosen)) / other.bytes));
    if (count > 0) chosen.push({ ...other, count });
  }
  return chosen;
}
