import type { Pod } from "./pod.ts";

/** What one container uses, all its processes together. */
export interface Usage {
  bytes: number;
  burstBytes: number;
  processes: number;
}

export interface Expectation {
  survives?: string[];
  victim?: string[];
}

export interface Workload {
  name: string;
  description: string;
  nodeMemoryBytes: number;
  /** Where that was given, for messages. */
  nodeMemorySource: string;
  /** With requests defaulted as the API server would. */
  pods: Pod[];
  /** By container id. */
  usage: ReadonlyMap<string, Usage>;
  expect?: Expectation;
}
