import fc from "fast-check";
import { expect, test } from "vitest";
import { BUILT_IN_FORMULAS } from "../../src/kubernetes/formulas/index.ts";
import { CURRENT_KUBELET } from "../../src/kubernetes/kubelet-version.ts";
import { verdictUnder } from "../../src/plan/prediction/prediction.ts";
import { findFlips, predictVerdict } from "../../src/plan/prediction/verdict.ts";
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
const podDraw = fc.record({
  containers: fc.array(containerDraw, { minLength: 1, maxLength: 2 }),
  priorityClassName: fc.constantFrom(undefined, undefined, undefined, "gold", "silver"),
  isSandboxed: fc.constantFrom(false, false, false, false, false, true),
  podLevelBytes: fc.constantFrom(0, 0, 0, 0, 512 * MiB),
});
const RULES = {
  inversion: undefined,
  survives: { survives: ["p0/c0"] },
  victim: { victim: ["p0/c0"] },
  order: { order: ["p0/c0", "p1/c0"] },
  longOrder: { order: ["p0/c0", "p1/c0", "p2/c0"] },
};
const workloadDraw = fc.record({
  pods: fc.array(podDraw, { minLength: 3, maxLength: 5 }),
  nodeGib: fc.constantFrom(64, 256, 1024),
  reservedGib: fc.constantFrom(0, 0, 8),
  pressure: fc.constantFrom("sudden", "sudden", "slow"),
  groupKill: fc.boolean(),
  rule: fc.constantFrom("inversion", "inversion", ...Object.keys(RULES)),
  seed: fc.integer({ min: 1, max: 2 ** 30 }),
  formula: fc.constantFrom(...BUILT_IN_FORMULAS),
});

function toWorkload({ pods, nodeGib, reservedGib, pressure, groupKill, rule }) {
  const usage = new Map();
  // In an order, a RuntimeClass with several pods takes thousands of predictions.
  const sandboxed = pods
    .flatMap(({ isSandboxed }, index) => (isSandboxed ? `p${index}` : []))
    .slice(0, RULES[rule]?.order ? 1 : undefined);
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
    pods: pods.map(({ containers, priorityClassName, podLevelBytes }, index) => ({
      name: `p${index}`,
      priority: 0,
      priorityClassName,
      containers: containers.map((one, place) => toContainer(`p${index}`, one, place)),
      ...(podLevelBytes && {
        resources: {
          requests: { memory: containers.reduce((total, one) => total + one.request, podLevelBytes) },
          limits: {},
        },
      }),
    })),
    usage,
    processCounts: new Map(),
    replicas: [],
    owned: new Map(),
    namespaces: new Map(),
    unknownPriorityClasses: [...new Set(pods.flatMap(({ priorityClassName }) => priorityClassName ?? []))],
    unknownRuntimeClasses: new Map(sandboxed.length > 0 ? [["kata", sandboxed]] : []),
    outside: [],
    pinnedFormulas: new Map(),
    expect: RULES[rule],
  };
}

/** The workload with every assumed value drawn anew. Half of the draws are at an end of their range. */
function redraw(workload, containers, random) {
  const pick = (...values) => values[Math.floor(random() * values.length)];
  const between = (least, most) =>
    pick(least, most, ...[1, 2].map(() => Math.floor(least * (most / least) ** random())));
  const podsLimitBytes = pick(
    undefined,
    workload.reservedBytes ? workload.nodeMemoryBytes - workload.reservedBytes : undefined,
  );
  const statedBytes = containers.reduce((total, one) => total + (one.usageAssumed ? 0 : one.usageBytes), 0);
  const freeBytes = (podsLimitBytes ?? workload.nodeMemoryBytes) - statedBytes;
  const usage = new Map(workload.usage);
  for (const { id, usageBytes, usageAssumed, processesAssumed, requestBytes, limitBytes, splitAssumed } of containers) {
    const mostBytes = limitBytes ?? freeBytes;
    const nearRequest = Math.max(MiB, Math.min(mostBytes, requestBytes + pick(0, 1)));
    const bytes = usageAssumed ? pick(nearRequest, between(MiB, mostBytes), between(MiB, mostBytes)) : usageBytes;
    if (processesAssumed) usage.set(id, atMostProcesses(bytes, between(1, 64)));
    const count = splitAssumed ? usage.get(id).processes[0].count - 1 : 0;
    if (count === 0) continue;
    const smallBytes = between(MiB, Math.floor(bytes / (count + 1)));
    const sized = (size) => ({ bytes: size, burstBytes: size });
    const small = { name: "small", count, ...sized(smallBytes) };
    usage.set(id, { processes: [small, { count: 1, ...sized(bytes - count * smallBytes) }] });
  }
  const priorities = { gold: pick(-5, -1, 0, 1, 1000), silver: pick(-5, -1, 0, 1, 1000) };
  const overheadMemoryBytes = pick(0, between(MiB, GiB));
  const pods = workload.pods.map((pod) => ({
    ...pod,
    priority: priorities[pod.priorityClassName] ?? 0,
    ...(workload.unknownRuntimeClasses.get("kata")?.includes(pod.name) && { overheadMemoryBytes }),
  }));
  return { ...workload, podsLimitBytes, usage, pods };
}

test("no decided verdict changes when all assumed values are drawn anew at once", () => {
  const seen = { held: 0, violated: 0, flipped: 0 };
  const property = fc.property(workloadDraw, (draw) => {
    const workload = toWorkload(draw);
    const verdict = verdictUnder(workload, draw.formula);
    const candidates = listCandidates(workload, draw.formula);
    if (verdict === "inconclusive") {
      if (predictVerdict(workload, candidates).verdict !== verdict) seen.flipped += 1;
      return;
    }
    seen[verdict] += 1;
    let state = draw.seed;
    const random = () => {
      state = (state * 48271) % (2 ** 31 - 1);
      return state / 2 ** 31;
    };
    const others = Array.from({ length: 20 }, () => {
      const other = redraw(workload, candidates.containers, random);
      const drawn = predictVerdict(other, listCandidates(other, draw.formula));
      // Where no victim could break the rule, it is not broken.
      return verdict === "held" && drawn.reason.startsWith("nothing to test") ? verdict : drawn.verdict;
    });
    // Evictions, and the victims of a broken order, can also tie inside the ranges. A tie contradicts neither verdict.
    const mayTie = draw.pressure === "slow" || (verdict === "violated" && workload.expect?.order);
    const allowed = mayTie ? [verdict, "inconclusive"] : [verdict];
    expect(others.filter((other) => !allowed.includes(other))).toEqual([]);
  });
  fc.assert(property, { seed: 142230, numRuns: 500 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(40);
});

test("a flip has two different verdicts, and names each missing value once", () => {
  const property = fc.property(workloadDraw, (draw) => {
    const workload = toWorkload(draw);
    const flips = findFlips(workload, listCandidates(workload, draw.formula));
    for (const { below, above } of flips) {
      expect(below.verdict).not.toBe(above.verdict);
      expect(below.value).toBeLessThan(above.value);
    }
    const named = flips.flatMap((flip) => [flip, ...(flip.together ?? [])]);
    const names = named.flatMap(({ assumption, subjects }) => subjects.map((one) => `${assumption} ${one}`));
    expect(new Set(names).size).toBe(names.length);
  });
  fc.assert(property, { seed: 142230, numRuns: 80 });
});
