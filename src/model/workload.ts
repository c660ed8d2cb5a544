import type { Formula } from "./formulas/formula.ts";
import type { Pod } from "./pod.ts";

/** Processes that are alike. The sizes are those of each. */
export interface ProcessSpec {
  /** Without one, the processes go by their container's id. */
  name?: string;
  count: number;
  bytes: number;
  burstBytes: number;
  /** In place of the formula's score. */
  oomScoreAdj?: number;
}

/** What one container runs. The first process is its process 1, whose death ends it. */
export interface Usage {
  processes: ProcessSpec[];
  /** For all its processes together. Without it they burst as fast as they can. */
  burstBytesPerSecond?: number;
}

/** Ids of containers or of named processes, but for `evicted`. */
export interface Expectation {
  survives?: string[];
  victim?: string[];
  /** The kernel's first victims. */
  order?: string[];
  /** The first pods that the kubelet evicts. */
  evicted?: string[];
}

export const PRESSURES = ["sudden", "slow"] as const;
export type Pressure = (typeof PRESSURES)[number];

export const DOMAIN_KINDS = ["node", "pods", "container"] as const;
export type DomainKind = (typeof DOMAIN_KINDS)[number];

export interface Workload {
  name: string;
  description: string;
  nodeMemoryBytes: number;
  /** Where that was given, for messages. */
  nodeMemorySource: string;
  /** Where memory runs out. With `container`, each container that bursts past its limit does so in turn. */
  domain: DomainKind;
  /** The limit of the pods' cgroup. It is there if and only if the domain is `pods`. */
  podsLimitBytes?: number;
  /** Whether a kill takes the victim's whole container. */
  groupKill: boolean;
  pressure: Pressure;
  /** With requests defaulted as the API server would. */
  pods: Pod[];
  /** By container id. */
  usage: ReadonlyMap<string, Usage>;
  /** Processes that belong to no pod. */
  outside: (ProcessSpec & { name: string })[];
  /** By pod name: the formula that scores the pod, whichever is under test. */
  pinnedFormulas: ReadonlyMap<string, Formula>;
  expect?: Expectation;
}

const OUTSIDE_PREFIX = "host:";

export function outsideId(name: string): string {
  return OUTSIDE_PREFIX + name;
}

export function isOutside(id: string): boolean {
  return id.startsWith(OUTSIDE_PREFIX);
}

export function processId(container: string, { name }: ProcessSpec): string {
  return name === undefined ? container : `${container}/${name}`;
}

export function usageBytesOf({ processes }: Usage): number {
  return processes.reduce((total, { count, burstBytes }) => total + count * burstBytes, 0);
}

export function singleProcess(bytes: number): Usage {
  return { processes: [{ count: 1, bytes, burstBytes: bytes }] };
}
