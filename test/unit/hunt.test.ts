import { describe, expect, it } from "vitest";
import { planCounterexample, writeCounterexample } from "../../src/analysis/hunt/counterexample.ts";
import { judgeSample } from "../../src/analysis/hunt/judge.ts";
import { drawPopulation } from "../../src/analysis/hunt/population.ts";
import { search } from "../../src/analysis/hunt/search.ts";
import { toWorkloadText } from "../../src/analysis/hunt/workload-text.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { COUNTING_ERROR_BYTES } from "../../src/model/kill.ts";
import { predict } from "../../src/plan/prediction/prediction.ts";
import { sum } from "../../src/util/numbers.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { parseWorkload } from "../../src/workload/load-workload.ts";
import { VM_CAPABILITIES } from "../support/workloads.ts";

const FORMULAS = chooseFormulas(["all", "own=900 - 600*R/L"]);

function workloadFrom(sample) {
  const pods = sample.containers.map((_, index) => `pod-${index}`);
  return parseWorkload(toWorkloadText(sample, { name: "sample", description: "A sample.", pods }), "sample");
}

function burstable(requestMi, usageMi, processes = 1) {
  return { qos: "Burstable", requestBytes: requestMi * MiB, limitBytes: null, usageBytes: usageMi * MiB, processes };
}

function outcomeOf({ verdict, reason }) {
  if (verdict !== "inconclusive") return verdict === "violated" ? "inverted" : "not-inverted";
  return reason.startsWith("nothing to test") ? "impossible" : "too-close";
}

describe("the fast judge", () => {
  it("agrees with predict over the population, on both kinds of inversion", async () => {
    // Close calls are where the two could part, and too rare to meet by chance.
    const isClose = (sample) =>
      FORMULAS.some((formula) =>
        Object.values(judgeSample(sample, formula)).some(
          ({ outcome, marginBytes }) => outcome !== "impossible" && Math.abs(marginBytes) < 3 * COUNTING_ERROR_BYTES,
        ),
      );
    const seen = new Set();
    for (const sample of [...drawPopulation(7, 600), ...[...drawPopulation(8, 40_000)].filter(isClose)]) {
      const workload = await workloadFrom(sample);
      const { misfit, predictions } = predict(workload, FORMULAS);
      expect(misfit).toBeNull();
      for (const [index, formula] of FORMULAS.entries()) {
        const judgement = judgeSample(sample, formula);
        const { containers, victims } = predictions[index];
        expect(containers.map(({ qos }) => qos)).toEqual(sample.containers.map(({ qos }) => qos));
        expect(judgement.request.outcome).toBe(outcomeOf(predictions[index]));

        const idsOf = (qos) => containers.filter((one) => one.qos === qos).map(({ id }) => id);
        const hasBoth = idsOf("Burstable").length > 0 && idsOf("BestEffort").length > 0;
        expect(judgement.class.outcome !== "impossible").toBe(hasBoth);
        expect(judgement.class.outcome === "inverted").toBe(
          hasBoth && victims.every((id) => idsOf("Burstable").includes(id)),
        );
        seen.add(`request ${judgement.request.outcome}`).add(`class ${judgement.class.outcome}`);
      }
    }
    expect(seen.size).toBe(8);
  });

  it("counts a lead only above the counting error", () => {
    const outcomeAt = (usageMi) =>
      judgeSample({ nodeMemoryBytes: TiB, containers: [burstable(500, usageMi), burstable(50, 100)] }, legacy).request
        .outcome;
    expect([99, 100, 101].map(outcomeAt)).toEqual(["not-inverted", "too-close", "inverted"]);
  });

  it("keeps a class inversion apart where the victim is above its request", () => {
    const bestEffort = { ...burstable(0, 50), qos: "BestEffort" };
    expect(
      judgeSample({ nodeMemoryBytes: 4 * GiB, containers: [burstable(100, 900), bestEffort] }, legacy),
    ).toMatchObject({ request: { outcome: "impossible" }, class: { outcome: "inverted" } });
  });
});

describe("the population", () => {
  it("depends on the seed alone", () => {
    expect([...drawPopulation(3, 50)]).toEqual([...drawPopulation(3, 50)]);
    expect([...drawPopulation(3, 50)]).not.toEqual([...drawPopulation(4, 50)]);
  });

  it("files each workload under its node's size and its kind", () => {
    for (const { band, kind, nodeMemoryBytes, containers } of drawPopulation(5, 2000)) {
      expect(nodeMemoryBytes).toBeGreaterThanOrEqual(band.fromBytes);
      expect(nodeMemoryBytes).toBeLessThan(band.toBytes);
      if (kind.name.endsWith("single-process")) expect(containers.every(({ processes }) => processes === 1)).toBe(true);
      if (kind.name.startsWith("small")) expect(containers.every((one) => one.requestBytes <= 2 * GiB)).toBe(true);
    }
  });
});

describe("a search", () => {
  it("gives every formula the same denominators, and slices that add up", () => {
    const all = FORMULAS.map((formula) => search(formula, 2, 2000).rates);
    const denominators = ({ byNodeSize, byKind }) =>
      [...byNodeSize, ...byKind].map((slice) => [slice.inversions.possible, slice.classInversions.possible]);
    for (const rates of all) {
      expect(denominators(rates)).toEqual(denominators(all[0]));
      for (const slices of [rates.byNodeSize, rates.byKind]) {
        expect(sum(slices.map(({ workloads }) => workloads))).toBe(2000);
        expect(sum(slices.map(({ inversions }) => inversions.inverted))).toBe(rates.total.inversions.inverted);
      }
    }
  });

  it.each(FORMULAS)(
    "shrinks an inversion of $name to one that is small, clear and runs at true size",
    async (formula) => {
      for (const seed of [1, 2, 3]) {
        const { smallest } = search(formula, seed, 10_000);
        const plan = planCounterexample(
          await parseWorkload(writeCounterexample(smallest, formula), "find"),
          formula,
          VM_CAPABILITIES,
        );
        expect(plan.method).toBe("true-size");
        expect(plan.containers.map(({ qos }) => qos)).toEqual(["Burstable", "Burstable"]);
        expect(sum(plan.groups.map(({ count }) => count))).toBeLessThanOrEqual(3);
        expect(plan.deaths[0].predictedVictims).toEqual(["within/app"]);
        expect(plan.deaths[0].marginBytes).toBeGreaterThan(20 * COUNTING_ERROR_BYTES);
      }
    },
  );

  it("refuses a find that predict does not bear out", async () => {
    const notInverted = await workloadFrom({
      nodeMemoryBytes: TiB,
      containers: [burstable(500, 20), burstable(50, 100)],
    });
    expect(() => planCounterexample(notInverted, legacy, VM_CAPABILITIES)).toThrow("predict says held");
  });
});
