import { containerId, podNameOf, runningContainers } from "../../kubernetes/pod.ts";
import { MOST_PROCESSES } from "../../manifests/usage/usage-option.ts";
import { InputError, messageOf, requireWholeNumber } from "../../util/errors.ts";
import { formatBytes, KiB, MiB, parseBytes } from "../../util/quantity.ts";
import { didYouMean, listSome, suggest } from "../../util/spelling.ts";
import { resolveIds, type Workload } from "../../workload/workload.ts";
import { scaleOfSizes, stepValues } from "./steps.ts";
import type { SweptAxis } from "./sweep-result.ts";

export const NODE_MEMORY = "node.memory";
export const EVICTION_HARD = "node.evictionHard";
export const NODE_FIELDS = [NODE_MEMORY, EVICTION_HARD] as const;
/** Where a workload file has the threshold. */
const EVICTION_HARD_IN_FILE = "node.kubelet.evictionHard";
/**
 * The fields are applied in this order. The request comes before the limit, because a missing request defaults to the
 * limit.
 */
export const CONTAINER_FIELDS = ["request", "limit", "processes", "usage", "leakRate"] as const;
export type AxisField = (typeof NODE_FIELDS | typeof CONTAINER_FIELDS)[number];

/** One `--vary`, before it is matched with a workload. */
export interface AxisChoice extends Omit<SweptAxis, "containers"> {
  field: AxisField;
  /** POD/CONTAINER or OWNER/CONTAINER. */
  target?: string;
}

export interface Axis extends AxisChoice, SweptAxis {}

const DEFAULT_STEPS = 100;
const MOST_STEPS = 500;
const FORM = "write it like node.memory=4Gi..1Ti or POD/CONTAINER.usage=100Mi..2Gi";

export function readAxes(choices: readonly string[], steps: number = DEFAULT_STEPS): AxisChoice[] {
  if (choices.length < 1 || choices.length > 2) throw new InputError(`give --vary once or twice; ${FORM}`);
  requireWholeNumber("--steps", steps, 2, MOST_STEPS);
  return choices.map((choice) => readAxis(choice, steps));
}

function readAxis(choice: string, steps: number): AxisChoice {
  const refusal = (fault: string): InputError => new InputError(`--vary ${choice}: ${fault}`);
  const [, parameter, ...ends] = /^([^=]+)=(.+?)\.\.(.+)$/.exec(choice) ?? [];
  if (!parameter) throw refusal(FORM);
  const [, target, name = parameter] = /^([^/]+\/[^/]+)\.(\w+)$/.exec(parameter) ?? [];
  const fields: readonly AxisField[] = target ? CONTAINER_FIELDS : NODE_FIELDS;
  const field = name === EVICTION_HARD_IN_FILE ? EVICTION_HARD : fields.find((one) => one === name);
  if (!field) {
    const hint = didYouMean(name, fields);
    throw refusal(`vary ${NODE_FIELDS.join(", ")}, or POD/CONTAINER. and one of ${CONTAINER_FIELDS.join(", ")}${hint}`);
  }
  const isCount = field === "processes";
  const [from = 0, to = 0] = ends.map((text) => {
    try {
      return isCount ? readCount(text) : readSize(text, field);
    } catch (error) {
      throw refusal(messageOf(error));
    }
  });
  if (from >= to) throw refusal("the first value must be below the second");
  const span = { from, to, scale: isCount ? "linear" : scaleOfSizes(from, to) } as const;
  return { parameter, field, target, unit: isCount ? "processes" : "bytes", ...span, values: stepValues(span, steps) };
}

function readCount(text: string): number {
  const count = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  requireWholeNumber(text, count, 1, MOST_PROCESSES);
  return count;
}

/** A size below 1Mi, or a rate below 1Ki, has most likely lost its unit. */
function readSize(text: string, field: AxisField): number {
  const bytes = parseBytes(text);
  const mayBeZero = field === "request" || field === EVICTION_HARD;
  if (bytes >= (field === "leakRate" ? KiB : MiB) || (bytes === 0 && mayBeZero)) return bytes;
  const least =
    field === "leakRate" ? "a rate is at least 1Ki" : "a size is at least 1Mi, or 0 for a request or a threshold";
  throw new InputError(`${formatBytes(bytes)} is too small; ${least}`);
}

export function matchAxes(workload: Workload, choices: readonly AxisChoice[]): Axis[] {
  const axes = choices.map((choice) => ({ ...choice, containers: findContainers(workload, choice) }));
  const [first, second] = axes;
  if (first && first.field === second?.field) {
    const shared = first.target ? first.containers.find((id) => second.containers.includes(id)) : "the node";
    if (shared)
      throw new InputError(
        `--vary: ${first.parameter} and ${second.parameter} both change the same value of ${shared}`,
      );
  }
  for (const axis of axes.filter(({ field }) => field === "processes")) requireEqualProcesses(workload, axis);
  const live = axes.find(({ field }) => field === "leakRate" || field === EVICTION_HARD);
  if (live && workload.pressure !== "live")
    throw new InputError(
      `--vary ${live.parameter}: only live pressure uses this value, and ${workload.name} has ${workload.pressure} pressure. Give --pressure live`,
    );
  for (const axis of axes.filter(({ field }) => field === "leakRate")) requireAbleToLeak(workload, axis, axes);
  return axes;
}

/** Applies the same rules as for a leakRate in a workload file. */
function requireAbleToLeak({ usage }: Workload, { parameter, containers }: Axis, axes: readonly Axis[]): void {
  for (const id of containers) {
    if (!usage.has(id) && !axes.some((other) => other.field === "usage" && other.containers.includes(id)))
      throw new InputError(`--vary ${parameter}: a leak needs a size to start from. Give --usage ${id}=SIZE`);
    if (usage.get(id)?.processes.some(({ bytes, burstBytes }) => bytes !== burstBytes))
      throw new InputError(`--vary ${parameter}: ${id} has a burstTo, and a container cannot both burst and leak`);
  }
}

function findContainers(workload: Workload, { parameter, target }: AxisChoice): string[] {
  if (!target) return [];
  const ids = workload.pods.flatMap((pod) => runningContainers(pod).map((one) => containerId(pod, one)));
  const found = ids.includes(target) ? [target] : workload.owned.get(target);
  if (found) return found;
  throw new InputError(`--vary ${parameter}: ${target} is not a running container${suggest(target, ids)}`);
}

/** A count makes a container's processes equal, and they then have no names. */
function requireEqualProcesses(workload: Workload, { parameter, containers }: Axis): void {
  const named = resolveIds(workload, Object.values(workload.expect ?? {}).flat());
  for (const id of containers) {
    const process = named.find((one) => one.startsWith(`${id}/`));
    if (process)
      throw new InputError(
        `--vary ${parameter}: expect names ${process}, but varying the count replaces the named processes with equal, unnamed ones`,
      );
    if (workload.usage.get(id)?.processes.some(({ oomScoreAdj }) => oomScoreAdj !== undefined))
      throw new InputError(
        `--vary ${parameter}: varying the count would lose the fixed oom_score_adj of a process in ${id}`,
      );
  }
}

/** Notes on side effects of the varied values that a reader might not expect. */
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
      notes.push(`Varying ${parameter} replaces the named processes with equal ones.`);
    if (field === NODE_MEMORY && workload.podsLimitBytes !== undefined)
      notes.push(`The pods' limit stays at ${formatBytes(workload.podsLimitBytes)} as the node's size changes.`);
    if (field === NODE_MEMORY && workload.reservedBytes > 0)
      notes.push(`The Node reserves ${formatBytes(workload.reservedBytes)} for the system at every size.`);
    return notes;
  });
}
