// Checks the model against a JSON file of the kubelet's own test cases.

import { readFileSync } from "node:fs";
import { type DraClaim, withDraClaims } from "../src/kubernetes/dra.ts";
import type { Formula } from "../src/kubernetes/formulas/formula.ts";
import { legacy } from "../src/kubernetes/formulas/legacy.ts";
import { tieBreak } from "../src/kubernetes/formulas/tie-break.ts";
import { containerOomScoreAdj } from "../src/kubernetes/oom-score-adj.ts";
import type { Amounts, Container, Pod, Resources } from "../src/kubernetes/pod.ts";
import { messageOf } from "../src/util/errors.ts";

const GROUPS = ["cases", "draCases", "tieBreakCases"] as const;

type VectorAmounts = { memoryBytes?: number; cpuMilli?: number };
type VectorResources = { requests?: VectorAmounts; limits?: VectorAmounts };
type Expected = { low: number; high: number } | { gateOff: number; gateOn: number };

interface Vector {
  id: string;
  nodeCapacityBytes: number;
  podLevelResourcesGate: boolean;
  draGate: boolean;
  priority?: number;
  priorityClassName?: string;
  podResources?: VectorResources;
  draClaim?: DraClaim;
  containers: (VectorResources & Pick<Container, "name" | "role"> & { expected?: Expected })[];
}

function toAmounts({ memoryBytes, cpuMilli }: VectorAmounts = {}): Amounts {
  return {
    ...(memoryBytes !== undefined && { memory: memoryBytes }),
    ...(cpuMilli !== undefined && { cpu: cpuMilli }),
  };
}

function toResources({ requests, limits }: VectorResources): Resources {
  return { requests: toAmounts(requests), limits: toAmounts(limits) };
}

/** Not defaulted: the cases are what the kubelet's function is given. */
function toPod(vector: Vector): Pod {
  const pod: Pod = {
    name: vector.id,
    priority: vector.priority ?? 0,
    priorityClassName: vector.priorityClassName,
    containers: vector.containers.map((one) => ({ name: one.name, role: one.role, resources: toResources(one) })),
    ...(vector.podLevelResourcesGate && vector.podResources && { resources: toResources(vector.podResources) }),
  };
  return vector.draGate && vector.draClaim ? withDraClaims(pod, [vector.draClaim]) : pod;
}

function rangesOf(expected: Expected): { formula: Formula; low: number; high: number }[] {
  if ("low" in expected) return [{ formula: legacy, ...expected }];
  return [
    { formula: legacy, low: expected.gateOff, high: expected.gateOff },
    { formula: tieBreak, low: expected.gateOn, high: expected.gateOn },
  ];
}

function findFaults(vector: Vector): string[] {
  if (!vector.containers.some(({ expected }) => expected)) return ["it expects nothing"];
  const pod = toPod(vector);
  return pod.containers.flatMap((container, index) => {
    const expected = vector.containers[index]?.expected;
    return (expected ? rangesOf(expected) : []).flatMap(({ formula, low, high }) => {
      const adj = containerOomScoreAdj(formula, pod, container, vector.nodeCapacityBytes);
      if (adj >= low && adj <= high) return [];
      return [`${container.name} scores ${adj} under ${formula.name}, not ${low === high ? low : `${low} to ${high}`}`];
    });
  });
}

function checkFile(path: string): boolean {
  const file: Partial<Record<(typeof GROUPS)[number], Vector[]>> = JSON.parse(readFileSync(path, "utf8"));
  const results = GROUPS.flatMap((group) =>
    (file[group] ?? []).map((vector) => findFaults(vector).map((fault) => `${group}/${vector.id}: ${fault}`)),
  );
  const emptyGroups = GROUPS.filter((group) => !file[group]?.length);
  for (const fault of [...results.flat(), ...emptyGroups.map((group) => `${group}: no cases`)]) console.log(fault);
  const failed = results.filter((faults) => faults.length > 0).length;
  console.log(`vectors: ${results.length - failed} passed, ${failed} failed`);
  return failed === 0 && emptyGroups.length === 0;
}

const [path] = process.argv.slice(2);
try {
  if (!path) throw new Error("usage: node --import tsx scripts/check-vectors.ts PATH");
  process.exitCode = checkFile(path) ? 0 : 1;
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exitCode = 1;
}
