import { expect, test } from "vitest";
import { listShipped } from "../../src/input/shipped.ts";
import { legacy } from "../../src/model/formulas/legacy.ts";
import { proposed } from "../../src/model/formulas/proposed.ts";
import { planWorkload } from "../../src/model/planner.ts";
import { predict } from "../../src/model/prediction.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { CATALOGUE, withoutReplicas } from "../support/catalogue.ts";
import { KIND_TESTBED } from "../support/workloads.ts";

test("every shipped workload has its outcome on record", () => {
  expect(listShipped("workload").map(({ name }) => name)).toEqual(Object.keys(CATALOGUE));
});

test.each(Object.entries(CATALOGUE))("%s is predicted as the kernel decides it", async (name, outcomes) => {
  const { predictions } = predict(await loadWorkload(name), [legacy, proposed]);
  expect(predictions.map(({ verdict, victims }) => [verdict, ...withoutReplicas(victims)])).toEqual(
    outcomes.map((outcome) => outcome.slice(0, 2)),
  );
});

test.each(Object.entries(CATALOGUE))(
  "%s has a plan for kind with the same victims, or a reason",
  async (name, outcomes) => {
    for (const [index, cell] of planWorkload(await loadWorkload(name), [legacy, proposed], KIND_TESTBED).entries()) {
      if (cell.skipped) expect(cell.skipped).toMatch(/\. Use .*vm$/);
      else expect(cell.deaths.flatMap(({ leaders }) => withoutReplicas(leaders))).toEqual(outcomes[index].slice(1));
    }
  },
);

test("the kubelet would evict the four pods in another order than the kernel kills them", async () => {
  const { predictions, evictionOrder } = predict(await loadWorkload("four-pods"), [legacy, proposed]);
  expect(evictionOrder).toEqual(["A", "B", "D", "C"]);
  expect(predictions.map(({ killOrder, killersDisagree }) => [killOrder.join(" "), killersDisagree])).toEqual([
    ["B/app A/app C/app D/app", true],
    ["A/app B/app C/app D/app", false],
  ]);
});

test("the three classes score 1000, 968 and -997", async () => {
  const [{ containers }] = predict(await loadWorkload("three-classes"), [legacy]).predictions;
  expect(containers.map(({ oomScoreAdj }) => oomScoreAdj)).toEqual([1000, 968, -997]);
});
