import type { Kill, OomEvent } from "../kernel/log/oom-event.ts";
import { rankTasks } from "../kernel/log/rank-tasks.ts";
import { oomDomainOf, toTestedDomain } from "../kernel/oom-domain.ts";
import { findPossibleVictims, type Ranked } from "../kernel/ranking.ts";
import type { ProcessGroup } from "../model/kill.ts";
import type { Plan } from "../plan/plan.ts";
import type { Evidence } from "../record/evidence.ts";
import { listKilledProcesses } from "../record/killed-processes.ts";
import type { ObservedKill, ObservedProcess, Victim } from "./result.ts";
/** The processes that a report should show, by name. */
export type PlannedProcesses = ReadonlyMap<string, ProcessGroup>;

export function plannedProcessesOf({ groups }: Plan, { processes }: Evidence): PlannedProcesses {
  const byId = new Map(groups.map((group) => [group.id, group]));
  return new Map(
    processes.flatMap(({ name, group }) => {
      const planned = byId.get(group);
      return planned ? [[name, planned] as const] : [];
    }),
  );
}

/** Null for a report that is too short to say. */
export function testedDomainOf(event: OomEvent): ObservedKill["mechanism"] {
  const { constraint, limitCgroup } = event;
  return constraint === null || (constraint === "memcg" && limitCgroup === null)
    ? null
    : toTestedDomain(oomDomainOf(event));
}

/** The workload's processes in the kernel's order, in bytes. */
export function rankObserved({ kernel }: Plan, processes: readonly ObservedProcess[]): Ranked<ObservedProcess>[] {
  return processes.map((item) => ({ item, badness: item.points * kernel.pageBytes }));
}

export function observeKill(
  plan: Plan,
  evidence: Evidence,
  event: OomEvent,
  violatingVictims: readonly string[] = [],
): ObservedKill {
  const planned = plannedProcessesOf(plan, evidence);
  const killed = new Set(listKilledProcesses(plan, evidence, event));
  const processes = observeProcesses(event, planned);
  const victim = processes.find(({ pid }) => pid === event.victim.pid);
  const violating = new Set(violatingVictims);
  const others = victim ? processes.filter(({ group }) => group !== victim.group) : [];
  const opposite = others.find(({ group }) => violating.has(group) !== violating.has(victim?.group ?? ""));
  return {
    mechanism: testedDomainOf(event),
    victim: identify(event.victim, planned),
    alsoKilled: event.tasks
      .filter(({ name, pid }) => killed.has(name) && pid !== event.victim.pid)
      .map((task) => identify(task, planned)),
    killedLine: event.victim.line,
    processes,
    totalBytes: event.totalPages && event.pageSize ? event.totalPages * event.pageSize : null,
    marginBytes: findPossibleVictims(rankObserved(plan, processes), ({ group }) => group, plan.countingErrorBytes)
      .margin,
    runnerUp: opposite ?? others[0] ?? null,
    ruleMarginBytes: victim && opposite ? (victim.points - opposite.points) * plan.kernel.pageBytes : null,
  };
}

function identify(
  { name, pid, oomScoreAdj }: Pick<Kill, "name" | "pid" | "oomScoreAdj">,
  planned: PlannedProcesses,
): Victim {
  const group = planned.get(name);
  return { container: group?.container ?? null, group: group?.id ?? null, process: name, pid, oomScoreAdj };
}

function observeProcesses(event: OomEvent, planned: PlannedProcesses): ObservedProcess[] {
  return (rankTasks(event) ?? []).flatMap(({ item: { name, pid, residentBytes, oomScoreAdj }, badness }) => {
    const group = planned.get(name);
    if (!group) return [];
    return {
      container: group.container,
      group: group.id,
      process: name,
      pid,
      residentBytes: residentBytes ?? 0,
      oomScoreAdj,
      points: badness,
    };
  });
}
