import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withDraClaims } from "../../src/kubernetes/dra.ts";
import { BUILT_IN_FORMULAS, chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { bitLength } from "../../src/kubernetes/formulas/integers.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { memoryGuaranteed } from "../../src/kubernetes/formulas/memory-guaranteed.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { proposedBits } from "../../src/kubernetes/formulas/proposed-bits.ts";
import { tieBreak } from "../../src/kubernetes/formulas/tie-break.ts";
import { podOomScoreAdjs } from "../../src/kubernetes/oom-score-adj.ts";
import { effectiveMemoryRequest } from "../../src/kubernetes/pod.ts";
import { qosClass } from "../../src/kubernetes/qos.ts";
import { GiB, MiB, parseBytes, TiB } from "../../src/util/quantity.ts";

const memory = (bytes) => (bytes === undefined ? {} : { memory: bytes });
const containerOf = (name, request, limit, role = "regular") => ({
  name,
  role,
  resources: { requests: { cpu: 1, ...memory(request) }, limits: memory(limit) },
});
const podOf = (containers, request?) => ({
  name: "pod",
  priority: 0,
  containers,
  ...(request && { resources: { requests: memory(request), limits: {} } }),
});
const adjs = (formula, pod, capacity) => pod.containers.map(podOomScoreAdjs(formula, pod, capacity));
const adj = (formula, request, limit, capacity) =>
  adjs(formula, podOf([containerOf("a", request, limit)]), capacity)[0];

test.each([
  ["50Mi", "50Mi", [999, 176, 179, 995, 950], [997, 136, 140, 996, 947]],
  ["50Mi", undefined, [999, 576, 579, 999, 999], [997, 535, 539, 997, 997]],
  ["256Mi", undefined, [999, 555, 553, 998, 999], [985, 506, 504, 985, 985]],
  ["500Mi", "500Mi", [999, 147, 153, 993, 950], [970, 102, 110, 969, 920]],
  ["500Mi", "32Gi", [999, 540, 547, 998, 999], [970, 490, 498, 970, 970]],
  ["500Mi", undefined, [999, 546, 553, 998, 999], [970, 490, 498, 970, 970]],
  ["1Gi", undefined, [999, 537, 536, 996, 999], [938, 466, 465, 938, 938]],
  ["4Gi", undefined, [997, 518, 518, 993, 997], [750, 371, 370, 750, 750]],
  ["16Gi", undefined, [985, 496, 496, 981, 985], [3, 50, 50, 3, 3]],
  ["64Gi", undefined, [938, 460, 460, 934, 938], [3, 3, 3, 3, 3]],
])("request %s and limit %s score %j on 1Ti and %j on 16Gi", (request, limit, large, small) => {
  const on = (capacity) =>
    chooseFormulas(["all"]).map((formula) => adj(formula, parseBytes(request), limit && parseBytes(limit), capacity));
  expect([on(TiB), on(16 * GiB)]).toEqual([large, small]);
});

test("bitLength is exact on both sides of every power of two", () => {
  for (let power = 0; power <= 53; power += 1)
    expect([bitLength(2 ** power - 1), bitLength(2 ** power)]).toEqual([power, power + 1]);
});

test("tie-break starts to tell requests apart on a node of 125Gi", () => {
  const nudge = (node) => adj(legacy, GiB, undefined, node) - adj(tieBreak, GiB, undefined, node);
  expect([nudge(125 * GiB - 1), nudge(125 * GiB)]).toEqual([0, 1]);
});

describe("DRA claims", () => {
  const requests = (pod) => pod.containers.map((container) => effectiveMemoryRequest(pod, container));

  test("are divided among their containers, each part truncated, except the per-container overhead", () => {
    const pod = withDraClaims(podOf([containerOf("a", 1000), containerOf("b"), containerOf("c")]), [
      { containers: ["a", "b"], mappingBytes: 101, perPodOverheadBytes: 11, perContainerOverheadBytes: 3 },
      { containers: ["b"], mappingBytes: 200 },
    ]);
    expect(requests(pod)).toEqual([1058, 258, 0]);
  });

  test("come out of the pod-level remainder, which is never negative", () => {
    const pod = podOf([containerOf("a", GiB), containerOf("b")], 7 * GiB);
    const claiming = (mappingBytes) => requests(withDraClaims(pod, [{ containers: ["a"], mappingBytes }]));
    expect(claiming(2 * GiB)).toEqual([5 * GiB, 2 * GiB]);
    expect(claiming(8 * GiB)).toEqual([9 * GiB, 0]);
  });

  test("lower a sidecar's cap", () => {
    const pod = podOf([containerOf("s", MiB, undefined, "sidecar"), { ...containerOf("a", GiB), draMemoryBytes: GiB }]);
    expect(adjs(legacy, pod, 16 * GiB)).toEqual([875, 875]);
  });

  test("raise a limit by the whole claim, so that a container that shares one can burst", () => {
    const pod = podOf([containerOf("a", 256 * MiB, 256 * MiB), containerOf("b")]);
    const sharedBy = (containers) => adjs(tieBreak, withDraClaims(pod, [{ containers, mappingBytes: 64 * MiB }]), TiB);
    expect([sharedBy(["a"])[0], sharedBy(["a", "b"])[0]]).toEqual([993, 998]);
  });
});

test("a pod's scorer evaluates the formula at most twice for each container", () => {
  let calls = 0;
  const counting = { ...legacy, burstable: () => ++calls };
  const roles = [...Array(100).fill("sidecar"), ...Array(100).fill("regular")];
  adjs(counting, podOf(roles.map((role, index) => containerOf(`c${index}`, MiB, undefined, role))), TiB);
  expect(calls).toBeLessThanOrEqual(2 * roles.length);
});

const holds = (property) => fc.assert(property, { seed: 142230, numRuns: 500 });
/** Spread over the orders of magnitude, up to 4Ti. */
const bytes = fc.integer({ min: 0, max: 42 }).chain((power) => fc.integer({ min: 1, max: 2 ** power }));
const capacities = bytes.map((size) => GiB + size);
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const amounts = fc.record({ memory: bytes, cpu: fc.nat(2) }, { requiredKeys: [] });
const burstable = fc.record({ requests: amounts, limits: amounts });
const guaranteed = bytes.map((size) => ({ requests: { memory: size, cpu: 1 }, limits: { memory: size, cpu: 1 } }));
const bestEffort = fc.constant({ requests: {}, limits: {} });
const podsWith = (resources) => {
  const containers = (role, minLength) =>
    fc.array(fc.record({ name: fc.constant("c"), role, resources, draMemoryBytes: optional(bytes) }), {
      minLength,
      maxLength: 3,
    });
  return fc
    .tuple(
      containers(fc.constantFrom("init", "sidecar"), 0),
      containers(fc.constant("regular"), 1),
      optional(resources),
    )
    .map(([first, regular, podResources]) => ({ ...podOf([...first, ...regular]), resources: podResources }));
};
const wild = chooseFormulas(["wild=R < Mi ? 1/0 : L < Gi ? -1/0 : (R - L) / Mi"]);

describe.each([...BUILT_IN_FORMULAS, ...wild])("$name", (formula) => {
  test("gives whole scores, with Guaranteed below Burstable below BestEffort", () => {
    const bounds = { Guaranteed: [-997, -997], Burstable: [3, 999], BestEffort: [1000, 1000] };
    holds(
      fc.property(fc.oneof(...[guaranteed, burstable, bestEffort].map(podsWith)), capacities, (pod, capacity) => {
        const [low, high] = bounds[qosClass(pod)];
        return adjs(formula, pod, capacity).every((one) => Number.isInteger(one) && one >= low && one <= high);
      }),
    );
  });

  test("gives a sidecar the lower of its own score and the highest regular one", () => {
    holds(
      fc.property(podsWith(burstable), capacities, (pod, capacity) => {
        const adjOf = podOomScoreAdjs(formula, pod, capacity);
        const cap = Math.max(...pod.containers.filter(({ role }) => role === "regular").map(adjOf));
        for (const sidecar of pod.containers.filter(({ role }) => role === "sidecar"))
          expect(adjOf(sidecar)).toBe(Math.min(cap, adjOf({ ...sidecar, role: "init" })));
      }),
    );
  });
});

describe.each(BUILT_IN_FORMULAS)("$name", (formula) => {
  test("never raises a score for a larger request", () => {
    holds(
      fc.property(bytes, bytes, optional(bytes), capacities, (request, more, limit, capacity) => {
        expect(adj(formula, request + more, limit, capacity)).toBeLessThanOrEqual(
          adj(formula, request, limit, capacity),
        );
      }),
    );
  });

  test("never lowers a score for a larger limit, or none", () => {
    holds(
      fc.property(bytes, bytes, optional(bytes), capacities, (request, limit, more, capacity) => {
        expect(adj(formula, request, more && limit + more, capacity)).toBeGreaterThanOrEqual(
          adj(formula, request, limit, capacity),
        );
      }),
    );
  });
});

test.each([
  ["1000 - floor(1000*R/C)", legacy],
  ["800 - 400*(R/L) - 350*(log2(1+R)/log2(1+C))", proposed],
  ["800 - floor(400*R/L) - floor(350*len64(R)/len64(C))", proposedBits],
  ["1000 - trunc(1000*R/C) - (L <= R ? 50 : 0)", memoryGuaranteed],
])("%s scores as the built-in formula does", (expression, builtIn) => {
  const [spelledOut] = chooseFormulas([`mine=${expression}`]);
  holds(
    fc.property(podsWith(burstable), capacities, (pod, capacity) => {
      expect(adjs(spelledOut, pod, capacity)).toEqual(adjs(builtIn, pod, capacity));
    }),
  );
});
