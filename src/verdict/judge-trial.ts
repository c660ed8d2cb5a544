import { type Kill, type OomEvent, taskPoints } from "../kernel-log/oom-event.ts";
import { eventsOfTrial } from "../kernel-log/trial-events.ts";
import type { ProcessGroup } from "../model/contenders.ts";
import type { Evidence } from "../model/evidence.ts";
import type { Plan } from "../model/plan.ts";
import { findLead, isTooCloseToCall } from "../model/ranking.ts";
import { findKubeletDifferences } from "./conformance.ts";
import { mechanismOf } from "./domain.ts";
import type { ObservedProcess, TrialResult, Victim } from "./result.ts";
import { explainMissingOom, findInvalidity } from "./validity.ts";

type GroupsByName = ReadonlyMap<string, ProcessGroup | undefined>;

/** Judges by the kernel's first choice. Later kills spoil nothing. */
export function judgeTrial(plan: Plan, evidence: Evidence, kernelLogPath: string): TrialResult {
  const [event] = eventsOfTrial(evidence);
  const [{ leaders, breaking }] = plan.deaths;
  const groupsById = new Map(plan.groups.map((group) => [group.id, group]));
  const groups = new Map(evidence.processes.map(({ name, group }) => [name, groupsById.get(group)]));
  const reason = event ? (findInvalidity(plan, evidence, event) ?? null) : explainMissingOom(evidence);
  const valid = reason === null;
  const victim = event ? identify(event.victim, groups) : null;
  const processes = event ? observe(event, groups) : [];
  const ranked = processes.map(({ group, points }) => ({ id: group, pointsBytes: points * plan.kernel.pageBytes }));
  const lead = findLead(ranked, plan.countingErrorBytes);
  return {
    valid,
    reason,
    outcome: valid ? outcomeOf(victim?.group ?? null, lead.leaders, breaking) : null,
    killer: event ? "kernel" : null,
    mechanism: event ? mechanismOf(event) : null,
    victim,
    alsoKilled: event ? takenAlong(event, groups) : [],
    killedLine: event?.victim.line ?? null,
    predicted: [...new Set(leaders.flatMap((id) => groupsById.get(id)?.container ?? []))],
    modelAgrees: valid ? leaders.some((id) => id === victim?.group) : null,
    kubeletDifferences: findKubeletDifferences(plan, evidence),
    processes,
    totalBytes: event?.totalPages && event.pageSize ? event.totalPages * event.pageSize : null,
    marginBytes: lead.marginBytes,
    evicted: [],
    statuses: evidence.statuses,
    node: evidence.node,
    seconds: evidence.seconds,
    kernelLog: kernelLogPath,
  };
}

function outcomeOf(victimGroup: string | null, leaders: string[], breaking: string[]): TrialResult["outcome"] {
  if (victimGroup === null) return "outsider";
  if (isTooCloseToCall(leaders, breaking)) return "too-close";
  return breaking.includes(victimGroup) ? "broken" : "met";
}

function takenAlong({ isGroupKill, victim, tasks }: OomEvent, groups: GroupsByName): Victim[] {
  const container = groups.get(victim.name)?.container;
  if (!isGroupKill || container === undefined) return [];
  return tasks
    .filter(({ name, pid }) => pid !== victim.pid && groups.get(name)?.container === container)
    .map((task) => identify(task, groups));
}

function identify({ name, pid, oomScoreAdj }: Omit<Kill, "line">, groups: GroupsByName): Victim {
  const group = groups.get(name);
  return { container: group?.container ?? null, group: group?.id ?? null, process: name, pid, oomScoreAdj };
}

function observe({ tasks, totalPages, pageSize }: OomEvent, groups: GroupsByName): ObservedProcess[] {
  if (totalPages === null || pageSize === null) return [];
  const observed = tasks.flatMap((task) => {
    const group = groups.get(task.name);
    if (!group) return [];
    return {
      container: group.container,
      group: group.id,
      process: task.name,
      pid: task.pid,
      residentBytes: task.residentPages * pageSize,
      oomScoreAdj: task.oomScoreAdj,
      points: taskPoints(task, totalPages, pageSize),
    };
  });
  // On a tie the kernel takes the later row.
  return observed.reverse().sort((a, b) => b.points - a.points);
}
