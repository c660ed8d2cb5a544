import { describe, expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { containerOomScoreAdj } from "../../src/kubernetes/oom-score-adj.ts";
import { qosClass } from "../../src/kubernetes/qos.ts";
import { podSpecSchema, toPod } from "../../src/manifests/pod-schema.ts";
import { parseBytes } from "../../src/util/quantity.ts";
import { container } from "../support/workloads.ts";

const podOf = (spec) => toPod("pod", podSpecSchema.parse(spec));
const sidecar = (name, request, limit) => container(name, request, limit, { restartPolicy: "Always" });
const guaranteed = { name: "g", resources: { limits: { memory: "1Gi", cpu: 1 } } };

function adjs(formula, node, spec) {
  const pod = podOf(spec);
  return pod.containers.map((one) => containerOomScoreAdj(formula, pod, one, parseBytes(node)));
}

test.each([
  ["1Ti", "50Mi", "50Mi", 999, 176],
  ["1Ti", "50Mi", undefined, 999, 576],
  ["1Ti", "500Mi", "500Mi", 999, 147],
  ["1Ti", "500Mi", "32Gi", 999, 540],
  ["1Ti", "4Gi", undefined, 997, 518],
  ["1Ti", "64Gi", undefined, 938, 460],
  ["16Gi", "500Mi", "500Mi", 970, 102],
  ["16Gi", "500Mi", "32Gi", 970, 490],
  ["16Gi", "4Gi", undefined, 750, 371],
  ["16Gi", "16Gi", undefined, 3, 50],
])("on %s, request %s and limit %s score %d under legacy and %d under proposed", (node, request, limit, ...wanted) => {
  const spec = { containers: [container("a", request, limit)] };
  expect([legacy, proposed].flatMap((formula) => adjs(formula, node, spec))).toEqual(wanted);
});

test("legacy stays exact where 1000 times the request is beyond a double", () => {
  const capacity = 1000 * (2 ** 42 + 1);
  const request = 501 * (2 ** 42 + 1) - 1;
  expect(adjs(legacy, `${capacity}`, { containers: [container("a", `${request}`)] })).toEqual([500]);
});

describe.each([legacy, proposed])("$name", (formula) => {
  test("leaves Guaranteed, BestEffort and node-critical pods alone", () => {
    const bare = [{ name: "a" }];
    expect(adjs(formula, "1Ti", { containers: [guaranteed] })).toEqual([-997]);
    expect(adjs(formula, "1Ti", { containers: bare })).toEqual([1000]);
    expect(adjs(formula, "1Ti", { containers: bare, priorityClassName: "system-node-critical" })).toEqual([-997]);
    expect(adjs(formula, "1Ti", { containers: bare, priorityClassName: "system-cluster-critical" })).toEqual([1000]);
  });

  test("caps a sidecar at the highest regular score, but not an ordinary init container", () => {
    const [init, capped, large, first, second] = adjs(formula, "16Gi", {
      initContainers: [container("init", "10Mi"), sidecar("small", "10Mi"), sidecar("large", "6Gi")],
      containers: [container("a", "4Gi"), container("b", "2Gi")],
    });
    expect(second).toBeGreaterThan(first);
    expect(capped).toBe(second);
    expect(init).toBeGreaterThan(second);
    expect(large).toBeLessThan(first);
  });
});

test("a pod-level request is shared among all containers, finished init containers too", () => {
  const spec = {
    resources: { requests: { memory: "8Gi" } },
    initContainers: [{ name: "init" }],
    containers: [container("a", "2Gi"), { name: "b" }],
  };
  expect(adjs(legacy, "16Gi", spec)).toEqual([875, 750, 875]);
});

test.each([
  ["Guaranteed", { containers: [guaranteed] }],
  ["Burstable", { containers: [guaranteed, { name: "b" }] }],
  ["Burstable", { containers: [container("a", "1Gi", "1Gi")] }],
  [
    "Burstable",
    { containers: [{ name: "a", resources: { requests: { cpu: 0 }, limits: { cpu: 1, memory: "1Gi" } } }] },
  ],
  ["BestEffort", { containers: [container("a", "0", "0")] }],
  ["Guaranteed", { containers: [{ name: "a" }], resources: guaranteed.resources }],
  ["Burstable", { containers: [container("a", "1Mi")], resources: guaranteed.resources }],
])("%s: %j", (qos, spec) => {
  expect(qosClass(podOf(spec))).toBe(qos);
});
