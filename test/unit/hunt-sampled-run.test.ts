import { describe, expect, it } from "vitest";
import { planSampledNodes, sampleNodes } from "../../src/analysis/hunt/full-nodes/sampled-nodes.ts";
import { judgeSampledRun } from "../../src/analysis/hunt/full-nodes/sampled-run.ts";
import { exitCodeOfConfirmations } from "../../src/cli/exit-code.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { renderSampledRun } from "../../src/report/hunt/sampled-run-text.ts";
import { groupByNode } from "../../src/run/run-plan.ts";
import { groupBy } from "../../src/util/group-by.ts";
import { KERNEL_CAPABILITIES } from "../support/workloads.ts";

const FORMULAS = chooseFormulas(["all"]);
const COUNT = 24 * FORMULAS.length;
const sampled = sampleNodes(1, FORMULAS, COUNT, 40);
const { cells } = planSampledNodes(sampled, KERNEL_CAPABILITIES);

/** As if the kernel had done what each plan says. */
function runAsPlanned(change = (cell) => cell) {
  const results = cells.map((plan) => {
    const kills = plan.deaths.map(({ predictedVictims }) => ({ victim: { container: predictedVictims[0] } }));
    return change({ ...plan, plan, disagreements: [], trials: [{ valid: true, modelAgrees: true, kills }] });
  });
  return judgeSampledRun(sampled, { directory: "runs/1", results });
}

describe("sampled nodes", () => {
  it("meet each size, shape and formula once in a round, and one boot serves each size", () => {
    expect(groupBy(sampled, (node) => `${node.totalBytes} ${node.shape.name} ${node.formula.name}`).size).toBe(COUNT);
    expect(groupByNode(cells).map(({ length }) => length)).toEqual(Array(8).fill(COUNT / 8));
    expect(cells.filter(({ trigger }) => trigger.mostKills === undefined)).toHaveLength(40);
  });

  it("have plans with the kills that hunt predicts", () => {
    const { counts, nodes } = runAsPlanned();
    expect(counts).toMatchObject({ agreed: COUNT, ties: 0, disagreed: 0, inconclusive: 0 });
    expect(counts.kills).toBeGreaterThan(2 * COUNT);
    expect(exitCodeOfConfirmations(nodes)).toBe(0);
  });

  const trial = { valid: true, modelAgrees: false, kills: [{ victim: { container: null, process: "init" } }] };
  const invalid = { valid: false, reason: "no OOM came", kernelLog: "trials/1/kernel.log" };
  it.each([
    [{ trials: [trial] }, 1, "Disagreement on node-1 (16Gi, one process, legacy)"],
    [{ disagreements: ["the kernel killed another"] }, 1, "the kernel killed another"],
    [{ trials: [invalid], reason: "0 of 1 valid trials" }, 3, "no OOM came (trials/1/kernel.log)"],
    [{ plan: null, trials: [], reason: "it needs more memory" }, 3, "Inconclusive on node-1: it needs more memory"],
  ])("report a cell with %j, and exit %i", (change, code, message) => {
    const run = runAsPlanned((cell) => (cell.workload === "node-1" ? { ...cell, ...change } : cell));
    expect([run.counts.agreed, exitCodeOfConfirmations(run.nodes)]).toEqual([COUNT - 1, code]);
    expect(renderSampledRun(run, String).join("\n")).toContain(message);
  });
});
