import { stringify } from "yaml";
import { usableBytes } from "../../src/cluster/kind/fitness.ts";
import { legacy } from "../../src/model/formulas/legacy.ts";
import { planWorkload } from "../../src/model/planner.ts";
import { GiB, TiB } from "../../src/model/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { temporaryFile } from "./cli.ts";

export const VM_TESTBED = {
  sizing: "true-size",
  cluster: "vm",
  kernel: { pageBytes: 4096, cpus: 1 },
  smallestNodeBytes: 2 * GiB,
  largestNodeBytes: 4 * TiB,
  realMemoryBytes: 3 * GiB,
};

/** The shipped kind cluster on an engine with 12 CPUs. */
export const KIND_TESTBED = {
  sizing: "fixed",
  cluster: "kind",
  kernel: { pageBytes: 4096, cpus: 12 },
  totalBytes: 2 * GiB,
  usableBytes: usableBytes({ memory: 2 * GiB, worker: false }),
};

export function container(name, request, limit, more = {}) {
  return { name, resources: { requests: request && { memory: request }, limits: limit && { memory: limit } }, ...more };
}

export function pod(name, containers, more = {}) {
  return { metadata: { name }, spec: { containers, ...more } };
}

export function workloadFile(fields) {
  return temporaryFile("test.yaml", stringify({ node: { memory: "1Ti" }, ...fields }));
}

export function workloadOf(fields) {
  return loadWorkload(workloadFile(fields));
}

export async function planOf(fields, formula = legacy, testbed = VM_TESTBED) {
  return planWorkload(await workloadOf(fields), [formula], testbed)[0];
}
