import { describe, expect, it } from "vitest";
import { RANKED_MEASURES } from "../../src/analysis/hunt/full-nodes/measures.ts";
import { listUnbeaten, readCandidates } from "../../src/analysis/hunt/full-nodes/tuning.ts";
import { hunt } from "../../src/index.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";

const summariesOf = (...choices) => readCandidates(choices).candidates.map(({ summary }) => summary);

describe("ranges", () => {
  it.each([
    ["[600..1000]", ["600", "700", "800", "900", "1000"]],
    ["[ 0.1 .. 0.3 : 0.1 ]*R", ["0.1*R", "0.2*R", "0.3*R"]],
    ["[0..10:4]", ["0", "4", "8"]],
    ["R-[-1..1:2]**2", ["R-(-1)**2", "R-1**2"]],
    ["[1..2:1]+[3..4:1]", ["1+3", "1+4", "2+3", "2+4"]],
  ])("%s gives each value", (expression, expected) => {
    expect(summariesOf(`a=${expression}`)).toEqual(expected);
  });

  it.each([
    [["a=[5..1]"], "[LOW..HIGH]"],
    [["a=[1..5:0]"], "[LOW..HIGH]"],
    [["a=[1..5:9]"], "[LOW..HIGH]"],
    [["a=[1..R]"], "[LOW..HIGH]"],
    [["a=[1..30:1]*[1..30:1]"], "more than 500"],
    [["a=[1..300:1]", "b=[1..300:1]"], "more than 500"],
    [["a=[1..5]", "a=[6..9]"], "already a formula"],
    [["a=[1..5]", "a-1=7"], "already a formula"],
    [["a=1[0..5]"], "needs an operator"],
    [["a=[1..5][1..5]"], "needs an operator"],
    [["a=[1..5]*Q"], 'no value "Q"'],
    [["legacy=[1..5]"], "is taken"],
  ])("%j is refused", (choices, message) => {
    expect(() => readCandidates(choices)).toThrow(message);
  });

  it("are for hunt alone", () => {
    expect(() => chooseFormulas(["a=[600..1000] - R/C"])).toThrow("only oomlab hunt searches a range");
  });
});

it("keeps the formulas that no other beats, and the first of equals", () => {
  const of = (formula, ...means) => ({
    formula,
    measures: Object.fromEntries(RANKED_MEASURES.map((measure, index) => [measure, { mean: means[index] ?? 0 }])),
  });
  const all = [of("worse", 2, 5), of("good", 1, 5), of("equal", 1, 5), of("gentle", 3, 2), of("harsh", 3, 2, 1)];
  expect([...listUnbeaten(all)]).toEqual(["good", "gentle"]);
});

it("gives choices that repeat their figures on both seeds", async () => {
  const sizes = { nodes: 240, samples: 1 };
  const { tuning, hunts } = await hunt({
    ...sizes,
    formulas: ["a=[800..1000:100] - trunc(1000*R/C) - (L <= R ? [0..50:50] : 0)"],
  });
  const [best] = tuning.ranking;
  expect([tuning.tried, hunts[0].formula]).toEqual([6, best.formula]);
  expect(best.choice).toBe("a-2=800 - trunc(1000*R/C) - (L <= R ? 50 : 0)");
  const measuresAt = async (seed) =>
    (await hunt({ ...sizes, seed, formulas: [best.choice] })).fullNodes.total.formulas[1].measures;
  expect([await measuresAt(1), await measuresAt(2)]).toEqual([best.measures, best.secondSeed.measures]);
  expect(best.measures).not.toEqual(best.secondSeed.measures);
});
