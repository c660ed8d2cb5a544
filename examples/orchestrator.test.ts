import { loadWorkload, predict, run } from "oomlab";
import { expect, test } from "vitest";

// A shipped name, or the path of your own workload file.
const workload = await loadWorkload("orchestrator-executor");
const formulas = ["proposed"];

test("the model expects the orchestrator to survive", () => {
  expect(predict(workload, { formulas }).predictions[0]?.verdict).toBe("held");
});

test("the orchestrator survives a real OOM", { timeout: 600_000 }, async ({ signal }) => {
  const { results } = await run(workload, { formulas, cluster: "vm", signal });
  // Ask for "held": an inconclusive run is not "violated" either.
  expect(results).toMatchObject([{ verdict: "held", disagreements: [] }]);
});
