import type { OomEvent } from "../kernel-log/oom-event.ts";
import type { Evidence } from "../model/evidence.ts";
import type { Plan } from "../model/plan.ts";
import { isOutside } from "../model/workload.ts";

type Cast = Pick<Evidence, "processes">;

/** The names of the workload's processes that a kill ends: the victim's, and its container's if that ends with it. */
export function listCasualties(plan: Plan, cast: Cast, event: OomEvent): string[] {
  const containers = containersByName(plan, cast);
  const ended = endedContainers(plan, cast, [event]);
  return [...containers]
    .filter(([name, container]) => name === event.victim.name || ended.has(container))
    .map(([name]) => name);
}

/** A group kill ends a container, and so does the death of its process 1. */
export function endedContainers(plan: Plan, cast: Cast, events: readonly OomEvent[]): Set<string> {
  const containers = containersByName(plan, cast);
  return new Set(
    events.flatMap(({ victim, isGroupKill }) => {
      const container = containers.get(victim.name);
      if (container === undefined || isOutside(container)) return [];
      const firstProcess = cast.processes.find(({ name }) => containers.get(name) === container);
      return isGroupKill || firstProcess?.name === victim.name ? [container] : [];
    }),
  );
}

function containersByName({ groups }: Plan, { processes }: Cast): Map<string, string> {
  const byGroup = new Map(groups.map(({ id, container }) => [id, container]));
  return new Map(processes.map(({ name, group }) => [name, byGroup.get(group) ?? group]));
}
