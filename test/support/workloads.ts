import { stringify } from "yaml";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { planWorkload } from "../../src/plan/planner.ts";
import { fromFormula } from "../../src/plan/score-source.ts";
import { kindCapabilities } from "../../src/provider/kind/kind-capabilities.ts";
import { GiB, TiB } from "../../src/util/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { temporaryFile } from "./cli.ts";

export const VM_CAPABILITIES = {
  sizing: "true-size",
  cluster: "vm",
  software: {},
  hasKubelet: true,
  hasKubeletVersions: true,
  largestMachineBytes: 4 * TiB,
  kernel: { pageBytes: 4096, cpus: 1 },
  smallestNodeBytes: 2 * GiB,
  largestNodeBytes: 4 * TiB,
  realMemoryBytes: 3 * GiB,
};

export const KERNEL_CAPABILITIES = {
  ...VM_CAPABILITIES,
  cluster: "kernel",
  hasKubelet: false,
  hasKubeletVersions: false,
  realMemoryBytes: 0,
};

export const FIT_PROBE = {
  pageBytes: 4096,
  cpus: 12,
  reservesMemory: true,
  hasLimitedAncestor: false,
  bypassesTcpMem: false,
  canRaiseTcpMem: true,
  hasHugeTmpfs: true,
};

/** The shipped kind cluster on an engine with 12 CPUs. */
export const kindOn = (probe = {}, settings = {}) =>
  kindCapabilities("kind", { memory: 2 * GiB, worker: false, ...settings }, { ...FIT_PROBE, ...probe });

export const SCALED_KIND = kindOn({ reservesMemory: false });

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

export function planUnder(workload, formulas, capabilities = VM_CAPABILITIES) {
  return planWorkload(workload, formulas.map(fromFormula), capabilities);
}

export async function planOf(fields, formula = legacy, capabilities = VM_CAPABILITIES) {
  return planUnder(await workloadOf(fields), [formula], capabilities)[0];
}
