import { stringify } from "yaml";
import { legacy } from "../../src/model/formulas/legacy.ts";
import { planCell } from "../../src/model/planner.ts";
import { GiB, TiB } from "../../src/model/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { temporaryFile } from "./cli.ts";

export const VM_TESTBED = {
  cluster: "vm",
  kernel: { pageBytes: 4096, cpus: 1 },
  smallestNodeBytes: 2 * GiB,
  largestNodeBytes: 4 * TiB,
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
  return planCell(await workloadOf(fields), formula, testbed);
}
