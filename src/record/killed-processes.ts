import type { OomEvent } from "../kernel/log/oom-event.ts";
import { isOutside } from "../model/kill.ts";
import type { Plan } from "../plan/plan.ts";
import type { Evidence } from "./evidence.ts";

type Processes = Pick<Evidence, "processes">;

/**
 * The names of the workload's processes that a kill ends: the victim, and the rest of its container if the container
 * ends too.
 */
export function listKilledProcesses(plan: Plan, evidence: Processes, event: OomEvent): string[] {
  const containers = containersByName(plan, evidence);
  const ended = endedContainers(plan, evidence, [event]);
  return [...containers]
    .filter(([name, container]) => name === event.victim.name || ended.has(container))
    .map(([name]) => name);
}

/** A group kill ends a container, and so does the death of its process 1. */
export function endedContainers(plan: Plan, evidence: Processes, events: readonly OomEvent[]): Set<string> {
  const containers = containersByName(plan, evidence);
  return new Set(
    events.flatMap(({ victim, isGroupKill }) => {
      const container = containers.get(victim.name);
      if (container === undefined || isOutside(container)) return [];
      const firstProcess = evidence.processes.find(({ name }) => containers.get(name) === container);
      return isGroupKill || firstProcess?.name === victim.name ? [container] : [];
    }),
  );
}

function containersByName({ groups }: Plan, { processes }: Processes): Map<string, string> {
  const byGroup = new Map(groups.map(({ id, container }) => [id, container]));
  return new Map(processes.map(({ name, group }) => [name, byGroup.get(group) ?? group]));
}
