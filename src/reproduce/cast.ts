import { type Row, type Scene, soleContainer } from "../explain/scene.ts";
import { sum } from "../model/numbers.ts";
import { MiB } from "../model/quantity.ts";

/** Logged processes that one group of stress processes will stand for. */
export interface Role {
  /** The victim, or else the highest. */
  row: Row;
  count: number;
  /** Of each. */
  bytes: number;
  isVictim: boolean;
  /** Whether today's arithmetic ranks it first. */
  isLeader: boolean;
}

export interface Budget {
  totalBytes: number;
  smallestBytes: number;
}

const MOST_ROLES = 8;
const MOST_ALIKE = 64;
/** The kernel could not tell processes this close apart either. */
const ALIKE_WITHIN_BYTES = MiB;

/** The processes that matter: the victim, and the highest in the kernel's ranking for as long as there is room. */
export function castRoles({ rows, victim, event }: Scene, { totalBytes, smallestBytes }: Budget): Role[] {
  const isAlike = (a: Row, b: Row): boolean =>
    a.task.oomScoreAdj === b.task.oomScoreAdj &&
    Math.abs(a.points - b.points) * (event.pageSize ?? 0) <= ALIKE_WITHIN_BYTES &&
    (soleContainer(a.fits) ?? soleContainer(b.fits))?.id === (soleContainer(b.fits) ?? soleContainer(a.fits))?.id;
  const roles: Role[] = [];
  for (const row of victim.row ? [victim.row, ...rows.filter((one) => one !== victim.row)] : rows) {
    const role = roles.find((one) => isAlike(one.row, row));
    const isLeader = row === rows[0];
    if (role) Object.assign(role, { count: Math.min(MOST_ALIKE, role.count + 1), isLeader: role.isLeader || isLeader });
    else if (roles.length < MOST_ROLES)
      roles.push({ row, count: 1, bytes: Math.max(row.bytes, smallestBytes), isVictim: row === victim.row, isLeader });
  }

  const sizeOf = (list: readonly Role[]): number => sum(list.map(({ count, bytes }) => count * bytes));
  let cast = roles.filter(({ isVictim, isLeader }) => isVictim || isLeader);
  // Shared pages count in every process that maps them, so a table can add up to more than there was.
  if (sizeOf(cast) > totalBytes) cast = cast.map((role) => ({ ...role, count: 1 }));
  const rivals = roles.filter(({ isVictim, isLeader }) => !isVictim && !isLeader);
  const needed = [...cast, ...rivals.slice(0, 1).map((role) => ({ ...role, count: 1 }))];
  // Without a rival nothing would be tested, so all give way alike. The caller checks that the order stands.
  const share = (totalBytes - needed.length * smallestBytes) / sizeOf(needed);
  if (sizeOf(needed) > totalBytes)
    return needed.map((role) => ({ ...role, bytes: Math.max(smallestBytes, role.bytes * share) }));
  for (const rival of rivals) {
    const count = Math.min(rival.count, Math.floor((totalBytes - sizeOf(cast)) / rival.bytes));
    if (count > 0) cast.push({ ...rival, count });
  }
  return cast;
}
