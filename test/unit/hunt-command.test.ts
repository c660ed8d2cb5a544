import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { judgeConfirmation } from "../../src/analysis/hunt/hunt.ts";
import { exitCodeOfConfirmations } from "../../src/cli/exit-code.ts";
import { formatRate } from "../../src/report/hunt/small-workloads-text.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";

describe("oomlab hunt", () => {
  it("writes the first formula's find, which predict calls violated, and never overwrites", async () => {
    const file = join(temporaryFolder(), "find.yaml");
    const args = ["hunt", "--samples", "3000", "--nodes", "24", "--write", file, "--json"];
    const first = await oomlab(args);
    const { hunts, written, run } = JSON.parse(first.stdout);
    expect([first.code, run, written.formula]).toEqual([0, undefined, "legacy"]);
    expect(hunts.map(({ find }) => find.workload)).toEqual(["hunt-legacy", "hunt-proposed"]);

    const predicted = await oomlab(["predict", file, "--formula", "legacy", "--json"]);
    expect(JSON.parse(predicted.stdout).predictions[0].verdict).toBe("violated");
    expect((await oomlab([...args, "--formula", "proposed"])).code).toBe(2);
    expect(readFileSync(file, "utf8")).toBe(hunts[0].find.yaml);
  });

  it("labels its rates as the model's, and writes nothing where it finds nothing", async () => {
    const file = join(temporaryFolder(), "find.yaml");
    const { code, stdout } = await oomlab(["hunt", "--samples", "1", "--nodes", "1", "--write", file]);
    expect([code, existsSync(file)]).toEqual([0, false]);
    expect(stdout).toContain("made-up population");
    expect(stdout).toContain("Wrote nothing");
  });

  it.each([
    [2, []],
    [5, []],
    [26, []],
    [60, []],
    [2, ["--formula", "tuned=1000 - 1000*R/C - [0..400:50]*R/L - [0..200]"]],
  ])("leads with full nodes, and fits %i formulas with long names and %j in two screens", async (count, more) => {
    const formulas = Array.from(
      { length: count },
      (_, index) => `--formula=${"n".repeat(38)}${index}=${900 + index} - 900*R/C`,
    );
    const { code, stdout } = await oomlab(["hunt", "--nodes", "96", "--samples", "200", ...formulas, ...more]);
    const lines = stdout.split("\n");
    expect([code, lines[2]]).toEqual([0, expect.stringMatching(/^Full nodes: 96\b/)]);
    expect(lines.length).toBeLessThan(145);
    // A counterexample's YAML is never wrapped, and this line of it has the formula.
    expect(lines.filter((line) => line.length > 120 && !line.startsWith("description:"))).toEqual([]);
  });

  it.each([
    [["--formula", "kubelet"], "only a real node knows"],
    [["--samples", "0"], "--samples: it must be a whole number"],
    [["--seed", "4294967296"], "--seed: it must be a whole number"],
    [["--out", "somewhere"], "need --confirm"],
    [["--fullness", "99"], "--fullness: it must be a whole number"],
    [["--worker-size", "1Ki"], "from 4Mi to 64Gi"],
    [["--nodes", "0"], "--nodes: it must be a whole number"],
    [["--confirm", "0"], "--confirm: it must be a whole number"],
    [["--confirm", "--until-runaway-dies", "1"], "needs --confirm N"],
    [["--confirm", "2", "--until-runaway-dies", "3"], "from 0 to 2"],
    [["--processes", "2"], "need --manifests"],
    [["--manifests", "dump.json", "--nodes", "5"], "with --node"],
    [["--manifests", "dump.json", "--confirm", "5"], "audit --confirm"],
    [["--formula", "a=[1..999999999999:1]"], "more than 500"],
  ])("refuses %j", async (args, message) => {
    const { code, stderr } = await oomlab(["hunt", ...args]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});

it.each([
  ["violated", [], true, 0],
  ["violated", ["the kubelet gave another score"], false, 1],
  ["held", [], false, 1],
  ["inconclusive", [], null, 3],
])("takes a run that is %s, with disagreements %j, as confirmed: %s", (verdict, disagreements, confirmed, code) => {
  const confirmation = judgeConfirmation({ formula: "legacy", verdict, reason: "", kills: {}, disagreements });
  expect([confirmation.confirmed, exitCodeOfConfirmations([confirmation])]).toEqual([confirmed, code]);
});

it("never rounds a rate to none or all", () => {
  const shares = [0, 1, 5000, 9999, 10_000].map((inverted) => formatRate({ inverted, possible: 10_000, tooClose: 0 }));
  expect(shares.map((text) => /\((.*)\)/.exec(text)[1])).toEqual(["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]);
});
