import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GiB } from "../../src/util/quantity.ts";
import { CATALOGUE, outcomesIn } from "../support/catalogue.ts";
import { oomlab, processesUnder, temporaryFolder } from "../support/cli.ts";

const SAMPLE = ["big-leak", "four-pods", "own-limit"];

test("with a real kubelet, a sample of the catalogue ends as on record", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const words = [...SAMPLE, "--cluster", "vm", "--jobs", "1", "--out", out, "--json"];
  const { code, stdout, stderr } = await oomlab(words, { env: { TMPDIR } });
  expect(code, stderr).toBe(1);
  const { results } = JSON.parse(stdout);
  const cell = (name, formula) => results.find((result) => result.workload === name && result.formula === formula);
  const trialOf = (name, formula) => cell(name, formula).trials.find(({ valid }) => valid);
  expect(outcomesIn(results), stderr).toEqual(Object.fromEntries(SAMPLE.map((name) => [name, CATALOGUE[name]])));
  expect(results.flatMap(({ disagreements }) => disagreements)).toEqual([]);

  expect(trialOf("big-leak", "legacy").node.bootId).toBe(trialOf("big-leak", "proposed").node.bootId);
  expect(cell("big-leak", "legacy").method).toBe("aliased");
  expect(trialOf("big-leak", "legacy").kills[0].processes[0].residentBytes / GiB).toBeCloseTo(48, 2);

  const exitCodes = (name) => trialOf(name, "legacy").statuses.map(({ exitCode }) => exitCode);
  expect(trialOf("own-limit", "legacy").mechanism).toBe("container");
  expect(exitCodes("own-limit")).toEqual([137, 137]);

  expect(cell("four-pods", "any")).toMatchObject({ pressure: "slow", method: "true-size", verdict: "held" });
  expect(trialOf("four-pods", "any")).toMatchObject({ killer: "kubelet", evicted: ["A", "B", "D", "C"], kills: [] });

  expect(JSON.parse(readFileSync(join(out, "results.json"), "utf8")).results).toEqual(results);
  expect([processesUnder(TMPDIR), readdirSync(TMPDIR)]).toEqual([[], []]);
});
