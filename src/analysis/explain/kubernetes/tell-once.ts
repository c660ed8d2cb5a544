import type { OomEvent } from "../../../kernel/log/oom-event.ts";
import { checkEventCount } from "../../../kernel/log/parse-log.ts";
import { groupBy } from "../../../util/group-by.ts";
import { type ReportedKill, withoutUnknown } from "./reported-kill.ts";

/** Docker shows no more of a container's id. */
const SHORT_ID = 12;
/** Accounts that differ in one of these are of different kills. An account that lacks one fits any. */
const DISTINGUISHING = ["node", "namespace", "container", "resource"] as const;

/** A status, an Event, a runtime, systemd and the kernel may each tell of one kill, and each may repeat itself. */
export function tellOnce(accounts: readonly ReportedKill[], events: readonly OomEvent[]): ReportedKill[] {
  const alike = groupBy(accounts, ({ reason, containerId, unit, pod, process, containers, conditions, storageLimit }) =>
    JSON.stringify(
      containerId?.slice(0, SHORT_ID) ??
        unit ?? [reason, pod, process, conditions, pod ? null : [containers, storageLimit]],
    ),
  );
  const kills = DISTINGUISHING.reduce<ReportedKill[][]>(
    (groups, fact) => groups.flatMap((all) => splitBy(all, fact)),
    [...alike.values()],
  ).map(merge);
  checkEventCount(kills.length);
  const isTold = toldElsewhere(kills, events);
  return kills.filter((kill) => !isTold(kill));
}

function splitBy(accounts: ReportedKill[], fact: (typeof DISTINGUISHING)[number]): ReportedKill[][] {
  const groups = groupBy(
    accounts.filter((one) => one[fact]),
    (one) => one[fact],
  );
  return groups.size > 1 ? [...groups.values()] : [accounts];
}

function merge(accounts: readonly ReportedKill[]): ReportedKill {
  const merged: ReportedKill = accounts.map(withoutUnknown).reduce((all, one) => Object.assign(all, one));
  const killer = accounts.find((one) => one.killer !== "unknown")?.killer ?? merged.killer;
  const isCertain = killer && accounts.some((one) => one.isCertain !== false);
  return withoutUnknown({ ...merged, killer, isCertain, limits: merged.container ? undefined : merged.limits });
}

/** Whether a fuller account tells of the same kill. */
function toldElsewhere(kills: readonly ReportedKill[], events: readonly OomEvent[]): (kill: ReportedKill) => boolean {
  const pids = new Set(events.flatMap(({ killedPids, chosenPid }) => [...killedPids, chosenPid]));
  const cgroups = new Set(
    events.flatMap(({ victimCgroup: path }) => [
      ...(path?.split("/") ?? []),
      ...(path?.match(/[0-9a-f]{64}/g) ?? []).map((id) => id.slice(0, SHORT_ID)),
    ]),
  );
  const withPod = new Set(kills.filter(({ pod }) => pod).map(({ reason }) => reason));
  const nodesWithProcess = new Set(kills.filter(({ process }) => process).map(({ node }) => node));
  const rejected = new Set(kills.filter(({ reason }) => reason === "Rejected").map(({ pod }) => pod));
  const inner = kills.filter(({ unit, containerId }) => containerId ?? (unit && !unit.endsWith(".slice")));
  const nodesWithInner = new Set(inner.map(({ node }) => node));
  // systemd names a slice after its parents: a-b.slice is in a.slice.
  const parents = new Set(
    kills.flatMap(({ unit = "" }) =>
      unit.endsWith(".slice")
        ? ["-.slice", ...[...unit.matchAll(/-/g)].map(({ index }) => `${unit.slice(0, index)}.slice`)].filter(
            (one) => one !== unit,
          )
        : [],
    ),
  );
  return ({ reason, killer, node, pod, containerId, unit, process, resource }) => {
    if (killer !== "systemd-oomd" && cgroups.has(containerId?.slice(0, SHORT_ID) ?? unit ?? "/")) return true;
    // systemd repeats a kill for each slice above the victim.
    if (unit?.endsWith(".slice")) return nodesWithInner.has(node) || parents.has(unit);
    if (reason === "SystemOOM")
      return process ? pids.has(process.pid) : events.length > 0 || nodesWithProcess.has(node);
    // A rejected pod's status also says Evicted.
    if (reason === "Evicted") return resource === undefined && rejected.has(pod);
    if (reason === "TaskOOM") return containerId === undefined && (events.length > 0 || inner.length > 0);
    return pod === undefined && withPod.has(reason);
  };
}
