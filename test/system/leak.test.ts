import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { oomlab, processesUnder, temporaryFolder } from "../support/cli.ts";

test("a node with too small a reservation hangs, its fix stays Ready, and the hung guest leaves nothing behind", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const node = ["--node-memory", "2Gi", "--reserved", "300Mi", "--system-memory", "700Mi", "--disk-iops", "30"];
  const { code, stdout, stderr } = await oomlab(["leak", ...node, "--fix", "--jobs", "1", "--out", out, "--json"], {
    env: { TMPDIR },
  });
  expect(code, stderr).toBe(1);
  const { prediction, run, control, fix } = JSON.parse(stdout);
  expect(prediction.runsOutFirst).toBe("node");
  expect(run.results).toMatchObject([{ verdict: "violated" }]);
  expect(run.results[0].trials.at(-1)).toMatchObject({ nodeStayedReady: false, shortage: { hasReachedDaemons: true } });
  expect(control[0].trials.at(-1)).toMatchObject({ nodeStayedReady: true, shortage: { hasReachedDaemons: false } });
  expect(control[0].trials.at(-1).shortage.longestLeaseGapSeconds).toBeGreaterThan(5);
  expect(fix.confirmed).toBe(true);
  expect([processesUnder(TMPDIR), readdirSync(TMPDIR)]).toEqual([[], []]);
});
