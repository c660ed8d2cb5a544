// The search for a change of resources that spares a pod's containers.

import {
  type Amounts,
  aggregateRequest,
  type Container,
  type Pod,
  podCpuRequest,
  podMemoryRequest,
  type ResourceName,
  type Resources,
} from "../kubernetes/pod.ts";
import { asNewPod } from "../kubernetes/qos.ts";
import { groupBy } from "../util/group-by.ts";
import { highest, roundUp, sum } from "../util/numbers.ts";
import { exactQuantity, GiB, MiB } from "../util/quantity.ts";
import { listSome } from "../util/spelling.ts";
import { findLast } from "./unknowns.ts";

/** A fix must hold at this multiple of the usage, and no limit that it sets is below that. */
export const HEADROOM = 1.25;

/** A Guaranteed pod may also reserve CPU. It is weighed as on a general-purpose machine, with 4Gi to a core. */
const BYTES_PER_MILLICORE = (4 * GiB) / 1000;

const MOST_CONTAINERS_NAMED = 12;

/** The new amounts for each container, by its name. Other amounts stay as they are. */
export type ResourceChange = ReadonlyMap<string, Resources>;

/** Containers of one pod template that die too soon. */
export interface FixProblem {
  /** All pods of the template. */
  pods: readonly Pod[];
  containers: readonly string[];
  /** The largest request that the node could admit. */
  mostBytes: number;
  /** If this is true, an existing limit is raised too if it is below the usage times `HEADROOM`. */
  raisesTightLimits: boolean;
  /** The container's highest usage in any of the pods. Infinite if that is unknown. */
  usageBytesOf(container: string): number;
  /**
   * One test for each replica that dies too soon. It says whether these amounts spare that replica, with the rest of
   * its pod unchanged.
   */
  testsOf(container: string): ((wanted: Resources) => boolean)[];
  /** Those of `containers` that a whole change spares. */
  listSpared(change: ResourceChange): string[];
}

export interface Fix {
  kind: "requests" | "requests-and-limits" | "guaranteed";
  change: ResourceChange;
  spared: string[];
  /** A new CPU limit throttles the container, so such a fix is only described, and never written as a patch. */
  addsCpuLimit: boolean;
  /** The memory that all the pods together would request beyond today's requests. */
  reservedBytes: number;
  reservedMillicores: number;
}

/**
 * Applies a change. If a new request exceeds the container's limit, or the pod's own request or limit, those are raised
 * too.
 */
export function applyChange(running: Pod, change: ResourceChange): Pod {
  const pod = asNewPod(running);
  const containers = pod.containers.map((container): Container => {
    const wanted = change.get(container.name);
    if (!wanted) return container;
    const requests = { ...container.resources.requests, ...wanted.requests };
    const limits = atLeast({ ...container.resources.limits, ...wanted.limits }, requests.memory);
    return { ...container, resources: { requests, limits } };
  });
  if (!pod.resources) return { ...pod, containers };
  const requests = atLeast(pod.resources.requests, aggregateRequest({ ...pod, containers }, "memory"));
  const mostBytes = Math.max(requests.memory ?? 0, ...containers.map(({ resources }) => resources.limits.memory ?? 0));
  return { ...pod, containers, resources: { requests, limits: atLeast(pod.resources.limits, mostBytes) } };
}

function atLeast(amounts: Amounts, bytes = 0): Amounts {
  return amounts.memory && amounts.memory < bytes ? { ...amounts, memory: bytes } : amounts;
}

export function changeOfRequest(name: string, bytes: number): ResourceChange {
  return new Map([[name, { requests: { memory: bytes }, limits: {} }]]);
}

/**
 * Sorts fixes by the most containers spared, then by needing no new CPU limit, then by the least memory reserved. No
 * fix lowers a limit.
 */
export function listFixes(problem: FixProblem): Fix[] {
  const { pods, containers } = problem;
  const byName = groupBy(
    pods.flatMap((pod) => pod.containers),
    ({ name }) => name,
  );
  const replicasOf = (name: string): Container[] => byName.get(name) ?? [];
  const isUnlimited = (name: string): boolean => replicasOf(name).some(({ resources }) => !resources.limits.memory);
  const isSidecar = (name: string): boolean => replicasOf(name)[0]?.role === "sidecar";
  const changeOf = (addsLimits: boolean): ResourceChange => {
    const entriesOf = (names: string[]): [string, Resources][] =>
      names.flatMap((name) => {
        const wanted = findSmallestAmounts(problem, name, replicasOf(name), addsLimits && isUnlimited(name));
        return wanted ? [[name, wanted]] : [];
      });
    const regular = new Map(entriesOf(containers.filter((name) => !isSidecar(name))));
    // A regular container's request may also spare the sidecars, through their cap.
    const spared = new Set(regular.size > 0 && containers.some(isSidecar) ? problem.listSpared(regular) : []);
    return new Map([...regular, ...entriesOf(containers.filter((name) => isSidecar(name) && !spared.has(name)))]);
  };
  const changes = {
    requests: changeOf(false),
    "requests-and-limits": containers.some(isUnlimited) ? changeOf(true) : undefined,
    guaranteed: makeGuaranteed(problem, byName),
  };
  const lacksCpuLimit = pods.some((pod) => pod.containers.some(({ resources }) => !resources.limits.cpu));
  return (Object.keys(changes) as Fix["kind"][])
    .flatMap((kind): Fix | [] => {
      const change = changes[kind];
      const spared = change?.size ? problem.listSpared(change) : [];
      if (!change || spared.length === 0) return [];
      const fixed = pods.map((pod) => applyChange(pod, change));
      const added = (requestOfPod: (pod: Pod) => number): number =>
        sum(fixed.map(requestOfPod)) - sum(pods.map(requestOfPod));
      const addsCpuLimit = kind === "guaranteed" && lacksCpuLimit;
      return {
        kind,
        change,
        spared,
        addsCpuLimit,
        reservedBytes: added(podMemoryRequest),
        reservedMillicores: added(podCpuRequest),
      };
    })
    .sort(
      (a, b) =>
        b.spared.length - a.spared.length || Number(a.addsCpuLimit) - Number(b.addsCpuLimit) || costOf(a) - costOf(b),
    );
}

function costOf({ reservedBytes, reservedMillicores }: Fix): number {
  return reservedBytes + reservedMillicores * BYTES_PER_MILLICORE;
}

function findSmallestAmounts(
  problem: FixProblem,
  name: string,
  replicas: readonly Container[],
  addsLimit: boolean,
): Resources | undefined {
  const limitBytes = findSmallestLimit(problem, name, replicas);
  if (addsLimit && !limitBytes) return undefined;
  const isLimitTooTight = replicas.some(({ resources }) => (resources.limits.memory || Infinity) < (limitBytes ?? 0));
  const amountsAt = (memory: number): Resources => ({ requests: { memory }, limits: addsLimit ? { memory } : {} });
  let bytes: number | undefined =
    addsLimit || (isLimitTooTight && problem.raisesTightLimits) ? limitBytes : mostOf(replicas, "requests", "memory");
  for (const isSpared of problem.testsOf(name))
    bytes =
      bytes === undefined
        ? undefined
        : findSmallestRequest(bytes, problem.mostBytes, (one) => isSpared(amountsAt(one)));
  return bytes === undefined ? undefined : amountsAt(bytes);
}

/**
 * The result is in whole MiB. The search doubles the request before it bisects, since a formula need not decrease over
 * its whole range.
 */
export function findSmallestRequest(
  leastBytes: number,
  mostBytes: number,
  works: (bytes: number) => boolean,
): number | undefined {
  const most = Math.floor(mostBytes / MiB);
  let working = Math.max(1, Math.ceil(leastBytes / MiB));
  let failing = working - 1;
  for (; working > most || !works(working * MiB); working = Math.min(2 * working, most)) {
    if (working >= most) return undefined;
    failing = working;
  }
  return (findLast(failing, working, (size) => !works(size * MiB)) + 1) * MiB;
}

/** Undefined for a container that has no limit, and no known usage to choose a limit by. */
function findSmallestLimit(problem: FixProblem, name: string, replicas: readonly Container[]): number | undefined {
  const statedBytes = Math.max(mostOf(replicas, "limits", "memory"), mostOf(replicas, "requests", "memory"));
  const neededBytes = roundUp(problem.usageBytesOf(name) * HEADROOM, MiB);
  const isLimited = replicas.every(({ resources }) => resources.limits.memory);
  if (neededBytes === Infinity) return isLimited ? statedBytes : undefined;
  return isLimited && !problem.raisesTightLimits ? statedBytes : Math.max(statedBytes, neededBytes);
}

/** A Guaranteed pod needs an amount of CPU for every container, and oomlab makes none up. */
function makeGuaranteed(problem: FixProblem, byName: ReadonlyMap<string, Container[]>): ResourceChange | undefined {
  if (problem.pods.some(({ resources }) => resources)) return undefined;
  const entries = [...byName].flatMap(([name, replicas]) => {
    const memory = findSmallestLimit(problem, name, replicas);
    const cpu = Math.max(mostOf(replicas, "limits", "cpu"), mostOf(replicas, "requests", "cpu"));
    return memory && cpu ? [[name, { requests: { memory, cpu }, limits: { memory, cpu } }] as const] : [];
  });
  return entries.length === byName.size ? new Map(entries) : undefined;
}

function mostOf(replicas: readonly Container[], part: "requests" | "limits", resource: ResourceName): number {
  return highest([0, ...replicas.map(({ resources }) => resources[part][resource] ?? 0)]);
}

/** Describes the fix as an instruction that starts in lower case. */
export function describeFix({ kind, change }: Fix, pod: Pod): string {
  const fixed = applyChange(pod, change);
  if (kind === "guaranteed") return describeGuaranteed(pod, fixed);
  const parts = fixed.containers.flatMap(({ name, resources: { requests, limits } }, index) => {
    if (!change.has(name)) return [];
    const hasNewLimit = limits.memory !== pod.containers[index]?.resources.limits.memory;
    return `${exactQuantity(requests.memory ?? 0)} for ${name}${hasNewLimit ? ", with a limit equal to that request" : ""}`;
  });
  const rest =
    parts.length > MOST_CONTAINERS_NAMED ? [`more for ${parts.length - MOST_CONTAINERS_NAMED} other containers`] : [];
  const podRequest = fixed.resources?.requests.memory;
  const forPod =
    podRequest && podRequest !== pod.resources?.requests.memory ? [`${exactQuantity(podRequest)} for the pod`] : [];
  return `request ${[...parts.slice(0, MOST_CONTAINERS_NAMED), ...rest, ...forPod].join(", and ")}`;
}

function describeGuaranteed(pod: Pod, fixed: Pod): string {
  const lacking = (resource: "memory" | "cpu"): string[] =>
    fixed.containers.flatMap(({ name, resources: { limits } }, index) => {
      const amount = resource === "cpu" ? `${limits.cpu}m` : exactQuantity(limits.memory ?? 0);
      return pod.containers[index]?.resources.limits[resource] ? [] : `${amount} for ${name}`;
    });
  const addedMillicores = podCpuRequest(fixed) - podCpuRequest(pod);
  const parts = [
    lacking("memory").length > 0 && `new memory limits (${listSome(lacking("memory"), MOST_CONTAINERS_NAMED)})`,
    lacking("cpu").length > 0 && `new CPU limits, which throttle (${listSome(lacking("cpu"), MOST_CONTAINERS_NAMED)})`,
    addedMillicores > 0 && `${addedMillicores}m more CPU requested for each pod`,
  ].filter(Boolean);
  return `make the pod Guaranteed, with ${["requests equal to limits", ...parts].join(" and ")}`;
}
