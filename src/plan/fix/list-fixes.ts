import { type Container, type Pod, podCpuRequest, podMemoryRequest, type ResourceName } from "../../kubernetes/pod.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, roundUp, sum } from "../../util/numbers.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import { applyChange, changeOfRequest, type ResourceChange } from "./resource-change.ts";

/** A limit that is new stands this far above the usage, as Robusta's KRR recommends. */
const NEW_LIMIT_HEADROOM = 1.15;

/** A Guaranteed pod may also reserve CPU. It is weighed as on a general-purpose machine, with 4Gi to a core. */
const BYTES_PER_MILLICORE = (4 * GiB) / 1000;

/** Containers of one pod template that die too soon. */
export interface FixProblem {
  /** All that the template has made. */
  pods: readonly Pod[];
  containers: readonly string[];
  /** No request above it can be admitted. */
  mostBytes: number;
  /** The most in any of the pods. Infinite if that is unknown. */
  usageBytesOf(container: string): number;
  /** One for each replica that dies too soon: whether the model spares it after a change. */
  testsOf(container: string): ((change: ResourceChange) => boolean)[];
}

export interface Fix {
  kind: "requests" | "requests-and-limits" | "guaranteed";
  change: ResourceChange;
  spared: string[];
  /** By all the pods, beyond what they request today. */
  reservedBytes: number;
  reservedMillicores: number;
}

/** Those that spare most come first, and of them the one that reserves least. None lowers a limit, which could kill. */
export function listFixes(problem: FixProblem): Fix[] {
  const { pods, containers, testsOf } = problem;
  const byName = groupBy(
    pods.flatMap((pod) => pod.containers),
    ({ name }) => name,
  );
  const isSpared = (change: ResourceChange, name: string): boolean => testsOf(name).every((test) => test(change));
  const isUnlimited = (name: string): boolean =>
    byName.get(name)?.some(({ resources }) => !resources.limits.memory) ?? false;
  const isSidecar = (name: string): number => Number(byName.get(name)?.[0].role === "sidecar");
  // A regular container's request may also spare the sidecars, through their cap.
  const inTurn = (extend: (change: ResourceChange, name: string) => ResourceChange | undefined): ResourceChange =>
    containers
      .toSorted((a, b) => isSidecar(a) - isSidecar(b))
      .reduce<ResourceChange>(
        (change, name) => (change.size > 0 && isSpared(change, name) ? change : (extend(change, name) ?? change)),
        new Map(),
      );
  const withRequest = (change: ResourceChange, name: string): ResourceChange | undefined =>
    smallestChange(
      problem,
      name,
      mostOf(byName.get(name) ?? [], "requests", "memory"),
      (bytes) => new Map([...change, ...changeOfRequest(name, bytes)]),
    );
  const withLimitToo = (change: ResourceChange, name: string): ResourceChange | undefined => {
    const leastBytes = isUnlimited(name) ? smallestSafeLimit(problem, name, byName.get(name) ?? []) : undefined;
    if (!leastBytes) return withRequest(change, name);
    return smallestChange(
      problem,
      name,
      leastBytes,
      (memory) => new Map([...change, [name, { requests: { memory }, limits: { memory } }]]),
    );
  };
  const changes = {
    requests: inTurn(withRequest),
    "requests-and-limits": containers.some(isUnlimited) ? inTurn(withLimitToo) : undefined,
    guaranteed: makeGuaranteed(problem, byName),
  };
  return (Object.keys(changes) as Fix["kind"][])
    .flatMap((kind) => {
      const change = changes[kind];
      const spared = change ? containers.filter((name) => isSpared(change, name)) : [];
      if (!change || spared.length === 0) return [];
      const fixed = pods.map((pod) => applyChange(pod, change));
      const added = (requestOfPod: (pod: Pod) => number): number =>
        sum(fixed.map(requestOfPod)) - sum(pods.map(requestOfPod));
      return { kind, change, spared, reservedBytes: added(podMemoryRequest), reservedMillicores: added(podCpuRequest) };
    })
    .sort((a, b) => b.spared.length - a.spared.length || costOf(a) - costOf(b));
}

function costOf({ reservedBytes, reservedMillicores }: Fix): number {
  return reservedBytes + reservedMillicores * BYTES_PER_MILLICORE;
}

function smallestChange(
  { mostBytes, testsOf }: FixProblem,
  name: string,
  leastBytes: number,
  changeAt: (bytes: number) => ResourceChange,
): ResourceChange | undefined {
  let bytes = leastBytes;
  for (const isSpared of testsOf(name)) {
    const found = findSmallestRequest(bytes, mostBytes, (one) => isSpared(changeAt(one)));
    if (found === undefined) return undefined;
    bytes = found;
  }
  return changeAt(bytes);
}

/** In whole MiB. It doubles before it bisects, since a formula need not fall over its whole range. */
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
  while (working - failing > 1) {
    const middle = Math.floor((failing + working) / 2);
    if (works(middle * MiB)) working = middle;
    else failing = middle;
  }
  return working * MiB;
}

/** Undefined for a container that has no limit and no known usage to choose one by. */
function smallestSafeLimit(
  { usageBytesOf }: FixProblem,
  name: string,
  replicas: readonly Container[],
): number | undefined {
  const statedBytes = Math.max(mostOf(replicas, "limits", "memory"), mostOf(replicas, "requests", "memory"));
  if (replicas.every(({ resources }) => resources.limits.memory)) return statedBytes;
  const usageBytes = usageBytesOf(name);
  return usageBytes === Infinity ? undefined : Math.max(statedBytes, roundUp(usageBytes * NEW_LIMIT_HEADROOM, MiB));
}

/** It needs a figure for the CPU of every container, and oomlab makes none up. */
function makeGuaranteed(problem: FixProblem, byName: ReadonlyMap<string, Container[]>): ResourceChange | undefined {
  if (problem.pods.some(({ resources }) => resources)) return undefined;
  const entries = [...byName].flatMap(([name, replicas]) => {
    const memory = smallestSafeLimit(problem, name, replicas);
    const cpu = Math.max(mostOf(replicas, "limits", "cpu"), mostOf(replicas, "requests", "cpu"));
    return memory && cpu ? [[name, { requests: { memory, cpu }, limits: { memory, cpu } }] as const] : [];
  });
  return entries.length === byName.size ? new Map(entries) : undefined;
}

function mostOf(replicas: readonly Container[], part: "requests" | "limits", resource: ResourceName): number {
  return highest([0, ...replicas.map(({ resources }) => resources[part][resource] ?? 0)]);
}
