import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";

async function confirmedFlips(workload, vary) {
  const out = temporaryFolder();
  const options = ["--formula", "legacy", "--confirm", "--cluster", "kernel", "--jobs", "1", "--out", out, "--json"];
  const { code, stdout, stderr } = await oomlab(["sweep", workload, "--vary", vary, ...options]);
  expect(code, stderr + stdout.match(/"reason": .*/g)).toBe(0);
  expect(readFileSync(join(out, "sweep.html"), "utf8")).toContain("Confirmed for legacy");
  return JSON.parse(stdout).flips;
}

test("a real kernel spares the orchestrator beside 7 workers, and kills it beside 8", async () => {
  expect(await confirmedFlips("orchestrator-executor", "job/executor.processes=1..32")).toMatchObject([
    {
      confirmed: true,
      observed: {
        below: { value: 7, verdict: "held", victims: ["job/executor"] },
        above: { value: 8, verdict: "violated", victims: ["job/orchestrator"] },
      },
    },
  ]);
});

test("collapse-999 flips on a real kernel where 1Gi stops being three thousandths of the node", async () => {
  const lastHeldBytes = Math.floor((1000 * GiB) / 3);
  expect(await confirmedFlips("collapse-999", "node.memory=4Gi..400Gi")).toMatchObject([
    {
      below: { value: lastHeldBytes, verdict: "held" },
      above: { value: lastHeldBytes + 1, verdict: "violated" },
      confirmed: true,
      observed: {
        below: { value: 341_333 * MiB, victims: ["small/app"] },
        above: { value: 341_334 * MiB, victims: ["large/app"] },
      },
    },
  ]);
});
