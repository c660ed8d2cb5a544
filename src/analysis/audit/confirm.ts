import { MOST_PROCESSES } from "../../manifests/usage/usage-option.ts";
import { applyChange } from "../../model/fix.ts";
import type { RankedProcess } from "../../model/node.ts";
import { describeMethod } from "../../plan/method.ts";
import { DoesNotFitError } from "../../plan/planner.ts";
import { MOST_ASSUMED_PROCESSES } from "../../plan/prediction/assumed-values.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { chooseForConfirmation } from "../../provider/choose-provider.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import { joinRunPlans, planRun, type RunPlan } from "../../run/run-plan.ts";
import { groupBy } from "../../util/group-by.ts";
import type { Context } from "../../util/progress.ts";
import type { CellResult } from "../../verdict/result.ts";
import { atMostProcesses, SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { type Usage, usageBytesOf, type Workload } from "../../workload/workload.ts";
import type { Finding } from "./audit-result.ts";
import type { FixedRisk } from "./fix-owners.ts";

type Confirmation = Pick<Finding, "confirmed" | "observation" | "kernelLogs">;

/** For each of the first `count` owners, tries its worst finding on a copy of the whole node, before and after the fix. */
export async function confirmFindings(
  found: readonly FixedRisk[],
  count: number,
  { cluster, out, jobs }: { cluster?: string; out?: string; jobs?: number },
  context: Context,
): Promise<{ confirmations: Map<Finding, Confirmation>; outcome?: RunOutcome }> {
  const chosen = [...groupBy(found, ({ scored }) => scored.container.owner.key).values()]
    .slice(0, count)
    .map(([worst]) => worst);
  const confirmations = new Map<Finding, Confirmation>();
  if (chosen.length === 0) return { confirmations };
  const { provider, capabilities } = await chooseForConfirmation({ cluster }, context);
  const [first, ...others] = chosen.flatMap((one): RunPlan[] => {
    try {
      return [planRun(workloadsOf(one), [fromFormula(one.judged.formula)], capabilities, true)];
    } catch (error) {
      if (!(error instanceof DoesNotFitError)) throw error;
      confirmations.set(one.finding, { confirmed: null, observation: `nothing was run: ${error.cells[0]?.skipped}` });
      return [];
    }
  });
  if (!first) return { confirmations };
  const outcome = await runCells({ provider, runPlan: joinRunPlans(first, ...others), trials: 1, out, jobs }, context);
  for (const one of chosen) {
    const [before, after] = workloadsOf(one).map(({ name }) =>
      outcome.result.results.find(({ workload }) => workload === name),
    );
    if (before)
      confirmations.set(one.finding, { ...judgeConfirmation(before, after), kernelLogs: listLogs(before, after) });
  }
  return { confirmations, outcome };
}

/** The node at the estimates of the finding, and then the same node with the fix if there is one. */
export function workloadsOf({ node: { workload, name }, judged, scored, threat, fix }: FixedRisk): Workload[] {
  if (!workload) return [];
  const { container } = scored;
  const { best } = judged;
  const usage = best.first.node.containers.map((state): [string, Usage] => {
    const own = state.scored.container;
    const { usageBytes, processBytes, growsInOneProcess } = own === container ? best.sizesOf(scored) : state;
    const measured = workload.usage.get(own.id);
    if (measured && own.shape) return [own.id, withMainProcess(measured, own.shape.main, processBytes, usageBytes)];
    const count = growsInOneProcess ? 1 : Math.min(own.processes ?? MOST_ASSUMED_PROCESSES, MOST_PROCESSES);
    // A container that waits to restart holds nothing, but its workers must have their size.
    const bytes = own.isWaiting && own !== container ? count * state.processBytes : usageBytes;
    return [
      own.id,
      { ...atMostProcesses(Math.max(bytes, SMALLEST_PROCESS_BYTES), count), staleAdj: measured?.staleAdj },
    ];
  });
  const growers = threat.scenario === "runaway" ? threat.cause : best.first.burstBeside(best.stateOf(container));
  const before: Workload = {
    ...workload,
    name: `${container.described.id} on ${name}, before the fix`,
    usage: new Map(usage),
    expect: { survives: [container.id] },
    growers: { scenario: threat.scenario, containers: growers.map(({ id }) => id) },
  };
  if (!fix) return [before];
  const fixed = judged.pods.map(({ pod, containers: [first] }) =>
    first?.container.owner.key === container.owner.key ? applyChange(pod, fix.change) : pod,
  );
  // The fix restarts the owner's containers, which then get the formula's value.
  const restarted = usage.map(([id, one], index): [string, Usage] => [
    id,
    best.first.node.containers[index]?.scored.container.owner.key === container.owner.key
      ? { ...one, staleAdj: undefined }
      : one,
  ]);
  return [
    before,
    { ...before, name: `${container.described.id} on ${name}, after the fix`, pods: fixed, usage: new Map(restarted) },
  ];
}

/** A table's processes, with the main one at `bytes` and the container at `usageBytes`. */
function withMainProcess(
  { processes, staleAdj }: Usage,
  main: RankedProcess,
  bytes: number,
  usageBytes: number,
): Usage {
  const mainSpec = processes.find((spec) => spec.bytes === main.bytes && spec.oomScoreAdj === main.ownAdj);
  const sized = processes.map((spec) => (spec === mainSpec ? { ...spec, bytes, burstBytes: bytes } : spec));
  return { processes: sized, heldShare: usageBytes / usageBytesOf({ processes: sized }), staleAdj };
}

export function judgeConfirmation(before: CellResult, after: CellResult | undefined): Confirmation {
  const cells = after ? [before, after] : [before];
  const disagreement = cells.flatMap(({ disagreements }) => disagreements)[0];
  const isRefuted = disagreement !== undefined || before.verdict === "held" || after?.verdict === "violated";
  const isShown = before.verdict === "violated" && (after?.verdict ?? "held") === "held";
  const parts = [
    after ? `before the fix, ${describeKills(before)}` : describeKills(before),
    ...(after ? [`after the fix, ${describeKills(after)}`] : []),
    ...(disagreement ? [disagreement] : []),
  ];
  const method = before.plan ? ` (${describeMethod(before.plan)})` : "";
  return { confirmed: isRefuted ? false : isShown || null, observation: parts.join("; ") + method };
}

function listLogs(before: CellResult, after: CellResult | undefined): Finding["kernelLogs"] {
  return (["before", "after"] as const).flatMap((stage) => {
    const trials = { before, after }[stage]?.trials ?? [];
    const trial = trials.find(({ valid }) => valid) ?? trials.at(-1);
    return trial ? { stage, file: trial.kernelLog } : [];
  });
}

function describeKills({ verdict, reason, trials, plan }: CellResult): string {
  const count = trials.find(({ valid }) => valid)?.kills.length;
  const isBurst = plan?.trigger.kind === "runaway" && plan.trigger.scenario === "shared-burst";
  if (verdict === "violated")
    return `the container died in kill ${count}, and ${isBurst ? "the burst went on" : "the runaway lived"}`;
  if (verdict !== "held") return `the trial was ${verdict}: ${reason}`;
  return `the container survived, and ${isBurst ? "the burst ended after" : "the runaway died in"} kill ${count}`;
}
