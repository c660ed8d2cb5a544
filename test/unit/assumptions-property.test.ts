import fc from "fast-check";
import { expect, test } from "vitest";
import { BUILT_IN_FORMULAS } from "../../src/kubernetes/formulas/index.ts";
import { CURRENT_KUBELET } from "../../src/kubernetes/kubelet-version.ts";
import { predictVerdict } from "../../src/plan/prediction/predicted-verdict.ts";
import { predict } from "../../src/plan/prediction/prediction.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { atMostProcesses } from "../../src/workload/assumed-usage.ts";
import { listCandidates } from "../../src/workload/candidates.ts";

const mebibytes = fc.integer({ min: 16, max: 48 }).map((step) => Math.round(2 ** (step / 4)) * MiB);
const containerDraw = fc.record({
  request: fc.option(mebibytes, { nil: 0 }),
  limitFactor: fc.constantFrom(0, 1, 1, 2, 8),
  size: mebibytes,
  source: fc.constantFrom("counted", "stated", "stated", "top", "top", "none"),
  count: fc.constantFrom(1, 1, 4, 12),
});
const workloadDraw = fc.record({
  pods: fc.array(fc.array(containerDraw, { minLength: 1, maxLength: 2 }), { minLength: 2, maxLength: 6 }),
  nodeGib: fc.constantFrom(64, 256, 1024),
  reservedGib: fc.constantFrom(0, 0, 8),
  pressure: fc.constantFrom("sudden", "sudden", "slow"),
  groupKill: fc.boolean(),
  rule: fc.constantFrom("inversion", "inversion", "survives", "victim", "order"),
  formula: fc.constantFrom(...BUILT_IN_FORMULAS),
});

function toWorkload({ pods, nodeGib, reservedGib, pressure, groupKill, rule }) {
  const usage = new Map();
  const toContainer = (pod, { request, limitFactor, size, source, count }, index) => {
    const limit = request * limitFactor;
    const bytes = Math.min(size, limit || size);
    if (source === "stated") usage.set(`${pod}/c${index}`, atMostProcesses(bytes, count));
    if (source === "top") usage.set(`${pod}/c${index}`, { ...atMostProcesses(bytes, 1), isCountAssumed: true });
    if (source === "counted") usage.set(`${pod}/c${index}`, { ...atMostProcesses(bytes, count), isSplitAssumed: true });
    const resources = { requests: { memory: request }, limits: limit ? { memory: limit } : {} };
    return { name: `c${index}`, role: "regular", resources };
  };
  return {
    name: "drawn",
    nodeMemoryBytes: nodeGib * GiB,
    reservedBytes: reservedGib * GiB,
    swapBytes: 0,
    kubelet: CURRENT_KUBELET,
    domain: "node",
    groupKill,
    pressure,
    pods: pods.map((containers, index) => ({
      name: `p${index}`,
      priority: 0,
      containers: containers.map((one, place) => toContainer(`p${index}`, one, place)),
    })),
    usage,
    processCounts: new Map(),
    replicas: [],
    owned: new Map(),
    namespaces: new Map(),
    unknownPriorityClasses: [],
    unknownRuntimeClasses: new Map(),
    outside: [],
    pinnedFormulas: new Map(),
    expect: { survives: { survives: ["p0/c0"] }, victim: { victim: ["p0/c0"] }, order: { order: ["p0/c0", "p1/c0"] } }[
      rule
    ],
  };
}

/** The whole workload with one value replaced: every count, and sizes in steps of 9%. */
function* replacements(workload, containers) {
  const withUsage = (id, bytes, count) => ({
    ...workload,
    usage: new Map(workload.usage).set(id, atMostProcesses(bytes, count)),
  });
  const statedBytes = containers.reduce((total, one) => total + (one.usageAssumed ? 0 : one.usageBytes), 0);
  for (const { id, usageBytes, usageAssumed, processesAssumed, limitBytes, splitAssumed } of containers) {
    const others = splitAssumed ? workload.usage.get(id).processes[0].count - 1 : 0;
    if (others > 0) {
      const sized = (bytes) => ({ bytes, burstBytes: bytes });
      const processes = [
        { name: "small", count: others, ...sized(MiB) },
        { count: 1, ...sized(usageBytes - others * MiB) },
      ];
      yield { ...workload, usage: new Map(workload.usage).set(id, { processes }) };
    }
    for (let count = 2; processesAssumed && count <= 64; count += 1) yield withUsage(id, usageBytes, count);
    const mostBytes = limitBytes ?? workload.nodeMemoryBytes - statedBytes;
    for (let bytes = MiB; usageAssumed && bytes <= mostBytes; bytes = Math.ceil(bytes * 1.09))
      yield withUsage(id, bytes, 1);
  }
  if (workload.reservedBytes > 0)
    yield { ...workload, podsLimitBytes: workload.nodeMemoryBytes - workload.reservedBytes };
}

test("no decided verdict changes when any one assumed value is replaced by another in its range", () => {
  const seen = { decidedDespiteAssumptions: 0, flipped: 0 };
  const property = fc.property(workloadDraw, (draw) => {
    const workload = toWorkload(draw);
    const [{ verdict, flips, containers }] = predict(workload, [draw.formula]).predictions;
    if (flips.length > 0) seen.flipped += 1;
    if (verdict === "inconclusive") return;
    const others = [...replacements(workload, containers)].map(
      (other) => predictVerdict(other, listCandidates(other, draw.formula)).verdict,
    );
    if (others.length > 0) seen.decidedDespiteAssumptions += 1;
    expect(others.filter((other) => other !== verdict)).toEqual([]);
  });
  fc.assert(property, { seed: 142230, numRuns: 1500 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(200);
});
