import { type Kill, type OomEvent, taskPoints } from "../kernel-log/oom-event.ts";
import { eventsOfTrial } from "../kernel-log/trial-events.ts";
import type { ProcessGroup } from "../model/contenders.ts";
import type { Evidence } from "../model/evidence.ts";
import type { Plan, PlannedDeath } from "../model/plan.ts";
import { findLead, isTooCloseToCall } from "../model/ranking.ts";
import { isOutside } from "../model/workload.ts";
import { listCasualties } from "./casualties.ts";
import { mechanismOf } from "./domain.ts";
import type { Judgement, ObservedKill, ObservedProcess, Step, Victim } from "./result.ts";
import { explainMissingOom, type Field, findInvalidity } from "./validity.ts";

/** Judges one report for each planned death. */
export function judgeKills(plan: Plan, evidence: Evidence): Judgement {
  const everyone = fieldOf(plan, evidence);
  const alive = new Map(everyone);
  const events = eventsOfTrial(evidence);
  const kills: ObservedKill[] = [];
  const steps: Step[] = [];
  const judgement = (reason: string | null): Judgement => ({ reason, kills, steps, evictions: [] });

  for (const [position, death] of plan.deaths.entries()) {
    const field = death.limit
      ? new Map([...alive].filter(([, group]) => group.container === death.limit?.container))
      : alive;
    const event = death.limit
      ? events.find(({ tasks }) => tasks.some(({ name }) => field.has(name)))
      : events[position];
    if (!event) return judgement(explainMissingOom(evidence));
    const kill = observeKill(plan, evidence, event, everyone, death.breaking);
    kills.push(kill);
    const fault = findInvalidity(plan, death, field, evidence, event) ?? findWrongKindOfKill(plan, event, kill);
    if (fault) return judgement(fault);
    for (const name of listCasualties(plan, evidence, event)) alive.delete(name);
    const step = judgeChoice(plan, death, kill);
    // Process 1 went in place of its equal and took the rest along, so the later deaths were never put to the test.
    const isCutShort =
      !death.limit && position < plan.deaths.length - 1 && (alive.size === 0 || tookItsEquals(plan, kill));
    steps.push(isCutShort && step.outcome === "met" ? { ...step, outcome: "too-close" } : step);
    if (isCutShort) break;
  }
  return judgement(findSurplusKill(plan, events, everyone) ?? null);
}

/** A later kill takes nothing from the first choice, but the trial then cannot show that anyone survived. */
function findSurplusKill(
  { trigger, deaths, mustSurvive }: Plan,
  events: readonly OomEvent[],
  everyone: Field,
): string | undefined {
  const count = events.filter(({ victim }) => everyone.has(victim.name)).length;
  if (trigger.kind !== "squeeze" || mustSurvive.length === 0 || count <= deaths.length) return undefined;
  return `the squeeze made ${count} kills, not the planned ${deaths.length}`;
}

export function fieldOf({ groups }: Plan, { processes }: Evidence): Field {
  const byId = new Map(groups.map((group) => [group.id, group]));
  const field = new Map<string, ProcessGroup>();
  for (const { name, group } of processes) {
    const planned = byId.get(group);
    if (planned) field.set(name, planned);
  }
  return field;
}

function findWrongKindOfKill({ node }: Plan, { isGroupKill }: OomEvent, { victim }: ObservedKill): string | undefined {
  if (!victim.container || isOutside(victim.container) || isGroupKill === node.groupKill) return undefined;
  return `the node ${isGroupKill ? "killed the whole container" : "killed one process alone"}, which the plan did not ask for`;
}

/** With no group kill, only a container's process 1 takes others along. Among equals, that it was chosen is chance. */
function tookItsEquals({ node }: Plan, { victim, alsoKilled }: ObservedKill): boolean {
  return !node.groupKill && alsoKilled.some(({ group }) => group === victim.group);
}

function judgeChoice(plan: Plan, { leaders, breaking }: PlannedDeath, kill: ObservedKill): Step {
  const { victim, alsoKilled, processes } = kill;
  const step = { victim: victim.group ?? `${victim.process} (outside the workload)`, predicted: leaders };
  if (victim.group === null) return { ...step, outcome: "outsider" };
  const observed = findLead(rank(plan, processes), plan.countingErrorBytes).leaders;
  if (isTooCloseToCall(leaders, breaking) || isTooCloseToCall(observed, breaking))
    return { ...step, outcome: "too-close" };
  if (breaking.includes(victim.group)) return { ...step, outcome: "broken" };
  if (!alsoKilled.some(({ group }) => group !== null && plan.mustSurvive.includes(group)))
    return { ...step, outcome: "met" };
  return { ...step, outcome: tookItsEquals(plan, kill) ? "too-close" : "broken" };
}

export function observeKill(
  plan: Plan,
  evidence: Evidence,
  event: OomEvent,
  everyone: Field,
  breaking: readonly string[] = [],
): ObservedKill {
  const casualties = new Set(listCasualties(plan, evidence, event));
  const processes = observeProcesses(event, everyone);
  const victim = processes.find(({ pid }) => pid === event.victim.pid);
  const breaks = new Set(breaking);
  const others = victim ? processes.filter(({ group }) => group !== victim.group) : [];
  const opposite = others.find(({ group }) => breaks.has(group) !== breaks.has(victim?.group ?? ""));
  return {
    mechanism: mechanismOf(event),
    victim: identify(event.victim, everyone),
    alsoKilled: event.tasks
      .filter(({ name, pid }) => casualties.has(name) && pid !== event.victim.pid)
      .map((task) => identify(task, everyone)),
    killedLine: event.victim.line,
    processes,
    totalBytes: event.totalPages && event.pageSize ? event.totalPages * event.pageSize : null,
    marginBytes: findLead(rank(plan, processes), plan.countingErrorBytes).marginBytes,
    runnerUp: opposite ?? others[0] ?? null,
    ruleMarginBytes: victim && opposite ? (victim.points - opposite.points) * plan.kernel.pageBytes : null,
  };
}

function rank({ kernel }: Plan, processes: readonly ObservedProcess[]): { id: string; pointsBytes: number }[] {
  return processes.map(({ group, points }) => ({ id: group, pointsBytes: points * kernel.pageBytes }));
}

function identify({ name, pid, oomScoreAdj }: Omit<Kill, "line">, everyone: Field): Victim {
  const group = everyone.get(name);
  return { container: group?.container ?? null, group: group?.id ?? null, process: name, pid, oomScoreAdj };
}

function observeProcesses({ tasks, totalPages, pageSize }: OomEvent, everyone: Field): ObservedProcess[] {
  if (totalPages === null || pageSize === null) return [];
  const observed = tasks.flatMap((task) => {
    const group = everyone.get(task.name);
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
