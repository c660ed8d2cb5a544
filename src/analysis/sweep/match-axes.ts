import { containerId, podNameOf, runningContainers } from "../../kubernetes/pod.ts";
import { InputError } from "../../util/errors.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome, suggest } from "../../util/spelling.ts";
import { resolveIds, type Workload } from "../../workload/workload.ts";
import type { Axis, AxisChoice } from "./axis.ts";

export function matchAxes(workload: Workload, choices: readonly AxisChoice[]): Axis[] {
  const axes = choices.map((choice) => ({ ...choice, containers: findContainers(workload, choice) }));
  const [first, second] = axes;
  if (first && first.field === second?.field) {
    const shared = first.target ? first.containers.find((id) => second.containers.includes(id)) : "the node";
    if (shared) throw new InputError(`--vary: ${first.parameter} and ${second.parameter} are one value of ${shared}`);
  }
  for (const axis of axes.filter(({ field }) => field === "processes")) requireEqualProcesses(workload, axis);
  return axes;
}

function findContainers(workload: Workload, { parameter, target }: AxisChoice): string[] {
  if (!target) return [];
  const ids = workload.pods.flatMap((pod) => runningContainers(pod).map((one) => containerId(pod, one)));
  const found = ids.includes(target) ? [target] : workload.owned.get(target);
  if (found) return found;
  throw new InputError(`--vary ${parameter}: ${target} is no running container${suggest(target, ids)}`);
}

/** A count makes a container's processes equal, and they then have no names. */
function requireEqualProcesses(workload: Workload, { parameter, containers }: Axis): void {
  const named = resolveIds(workload, Object.values(workload.expect ?? {}).flat());
  for (const id of containers) {
    const process = named.find((one) => one.startsWith(`${id}/`));
    if (process)
      throw new InputError(`--vary ${parameter}: expect names ${process}, and equal processes have no names`);
    if (workload.usage.get(id)?.processes.some(({ oomScoreAdj }) => oomScoreAdj !== undefined))
      throw new InputError(`--vary ${parameter}: equal processes would lose the fixed oom_score_adj of ${id}`);
  }
}

/** What a reader could take to be otherwise. */
export function listNotes(workload: Workload, axes: readonly Axis[]): string[] {
  return axes.flatMap(({ parameter, target, field, containers }) => {
    const [id = ""] = containers;
    const pod = workload.pods.find(({ name }) => name === podNameOf(id));
    const { resources, isRequestTheLimit } = pod?.containers.find((one) => containerId(pod, one) === id) ?? {};
    const { requests, limits } = resources ?? {};
    const notes = target && target !== id ? [`${target} stands for ${listSome(containers, 3)}.`] : [];
    const variesRequest = axes.some((other) => other.field === "request" && other.containers.includes(id));
    if (field === "limit" && !variesRequest && (requests?.memory === undefined || isRequestTheLimit))
      notes.push(`${target} has no request, so the API server sets it to the limit.`);
    else if (field === "limit" && !variesRequest && requests?.memory === limits?.memory)
      notes.push(`The request of ${target} stays at ${formatBytes(requests?.memory ?? 0)} as its limit changes.`);
    if (field === "processes" && (workload.usage.get(id)?.processes.length ?? 0) > 1)
      notes.push(`${parameter} puts equal processes in place of the named ones.`);
    if (!target && workload.podsLimitBytes !== undefined)
      notes.push(`The pods' limit stays at ${formatBytes(workload.podsLimitBytes)} as the node's size changes.`);
    if (!target && workload.reservedBytes > 0)
      notes.push(`The Node keeps ${formatBytes(workload.reservedBytes)} from its pods at every size.`);
    return notes;
  });
}
