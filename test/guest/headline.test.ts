import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TiB } from "../../src/util/quantity.ts";
import { oomlab, processesUnder, temporaryFolder } from "../support/cli.ts";

test("on a 1Ti node with a real kubelet, legacy kills the orchestrator and proposed kills the executor", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const { code, stdout, stderr } = await oomlab(["--cluster", "vm", "--jobs", "1", "--out", out, "--json"], {
    env: { TMPDIR },
  });
  expect(code, stderr).toBe(1);
  const { results } = JSON.parse(stdout);
  expect(results.map(({ formula, verdict, kills, disagreements }) => [formula, verdict, kills, disagreements])).toEqual(
    [
      ["legacy", "violated", { "job/orchestrator": 1 }, []],
      ["proposed", "held", { "job/executor": 1 }, []],
    ],
  );

  const trial = results[1].trials.find(({ valid }) => valid);
  const report = readFileSync(join(out, trial.kernelLog), "utf8");
  expect([trial.node.capacityBytes, trial.kills[0].totalBytes]).toEqual([TiB, TiB]);
  expect(report).toMatch(/constraint=CONSTRAINT_NONE.*global_oom/);
  expect(report).toMatch(/ 147 orchestr/);
  expect(report.match(/ 540 executor/g)).toHaveLength(12);
  expect(JSON.parse(readFileSync(join(out, "results.json"), "utf8")).results).toEqual(results);
  expect([processesUnder(TMPDIR), readdirSync(TMPDIR)]).toEqual([[], []]);
});
