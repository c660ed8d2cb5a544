import { expect, test } from "vitest";
import { listShipped } from "../../src/input/shipped.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { predict } from "../../src/plan/prediction/prediction.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { CATALOGUE, LIVE_CATALOGUE, withoutReplicas } from "../support/catalogue.ts";
import { planUnder, SCALED_KIND } from "../support/workloads.ts";

test("every shipped workload has its outcome on record", () => {
  expect(
    listShipped("workload")
      .map(({ name }) => name)
      .sort(),
  ).toEqual(Object.keys({ ...CATALOGUE, ...LIVE_CATALOGUE }).sort());
});

test.each(Object.entries(LIVE_CATALOGUE))(
  "%s is predicted as the node decides it, by one killer",
  async (name, outcomes) => {
    const cells = planUnder(await loadWorkload(name), [legacy, proposed]);
    const possible = cells.flatMap(({ trigger }) => trigger.outcomes.filter(({ isPossible }) => isPossible));
    expect(possible.map(({ verdict, firstVictims }) => [verdict, ...firstVictims])).toEqual(outcomes);
  },
);

test.each(Object.entries(CATALOGUE))("%s is predicted as the kernel decides it", async (name, outcomes) => {
  const { predictions } = predict(await loadWorkload(name), [legacy, proposed]);
  expect(predictions.map(({ verdict, victims }) => [verdict, ...withoutReplicas(victims)])).toEqual(
    outcomes.map((outcome) => outcome.slice(0, 2)),
  );
});

const EVERY_FORMULA = ["legacy", "proposed"];
const NOT_SCALABLE = {
  "big-leak": ["proposed"],
  "four-pods": EVERY_FORMULA,
  "growing-sidecars": EVERY_FORMULA,
  "near-its-limit": EVERY_FORMULA,
  "near-its-limit-workers": EVERY_FORMULA,
  "smallest-request": ["proposed"],
};

test.each(Object.entries(CATALOGUE))(
  "%s scales to kind with the same victims, under each formula that allows it",
  async (name, outcomes) => {
    const cells = planUnder(await loadWorkload(name), [legacy, proposed], SCALED_KIND);
    expect(
      cells.map(
        ({ skipped, deaths }) => skipped ?? deaths.flatMap(({ predictedVictims }) => withoutReplicas(predictedVictims)),
      ),
    ).toEqual(
      outcomes.map((outcome, index) =>
        NOT_SCALABLE[name]?.includes(EVERY_FORMULA[index]) ? expect.stringMatching(/\. Use .*vm$/) : outcome.slice(1),
      ),
    );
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
