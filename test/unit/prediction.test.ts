import { expect, test } from "vitest";
import { loadWorkload, predict } from "../../src/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { oomlab } from "../support/cli.ts";
import { container, planOf, pod, SCALED_KIND, workloadFile, workloadOf } from "../support/workloads.ts";

test.each([
  [["large", "small"], "held"],
  [["small", "large"], "violated"],
])("under slow pressure, expecting the eviction of %j is %s under every formula", async (evicted, verdict) => {
  const file = workloadFile({
    pods: ["large", "small"].map((name) => pod(name, [container("app", "1Gi")])),
    usage: { "large/app": "900Mi", "small/app": "500Mi" },
    expect: { evicted },
  });
  const { stdout } = await oomlab(["predict", file, "--pressure", "slow", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({
    rule: `the kubelet evicts ${evicted.join(", then ")}`,
    predictions: [{ verdict }, { verdict }],
  });
});

test("at its own limit, a container's score is weighed by that limit and not by the node", async () => {
  const [{ containers }] = predict(await loadWorkload("own-limit"), { formulas: ["legacy"] }).predictions;
  // 256Mi is 65,536 pages, so a point of score weighs 65. The worker gets to 240Mi, and has 130 pages of tables.
  expect(containers.map(({ points }) => points)).toEqual([61_570 - 997 * 65, 61_570 + 993 * 65]);
});

test("slow pressure on a container's own limit is a misfit", async () => {
  const { misfit } = predict({ ...(await loadWorkload("own-limit")), pressure: "slow" });
  expect(misfit).toContain("nothing to evict");
});

test("a stand-in does not decide what the room under a limit leaves open at true size", async () => {
  const fields = {
    node: { memory: "64Gi", podsLimit: "64Gi" },
    pods: [pod("big", [container("app", undefined, "6000Mi")]), pod("hog", [container("app", "64Mi")])],
    usage: { "big/app": "6000Mi", "hog/app": "100Mi" },
  };
  expect(predict(await workloadOf(fields)).predictions[0].reason).toBe("too close to call");
  expect(await planOf(fields, legacy, SCALED_KIND)).toMatchObject({ skipped: expect.stringContaining("no factor") });
});
