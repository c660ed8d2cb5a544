import { applyChange } from "../../plan/fix/resource-change.ts";
import { describeMethod } from "../../plan/method.ts";
import { DoesNotFitError } from "../../plan/planner.ts";
import { withLargestProcess } from "../../plan/prediction/assumed-values.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { chooseKernelByDefault } from "../../provider/choose-provider.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import { joinRunPlans, planRun, type RunPlan } from "../../run/run-plan.ts";
import { groupBy } from "../../util/group-by.ts";
import type { Context } from "../../util/progress.ts";
import type { CellResult } from "../../verdict/result.ts";
import type { Workload } from "../../workload/workload.ts";
import type { Finding } from "./audit-result.ts";
import type { FoundRisk } from "./findings.ts";

type Confirmation = Pick<Finding, "confirmed" | "observation">;

/** Plays the worst finding of the first `count` owners, with the whole node, before and after its fix. */
export async function confirmFindings(
  found: readonly FoundRisk[],
  count: number,
  { cluster, out, jobs }: { cluster?: string; out?: string; jobs?: number },
  context: Context,
): Promise<{ confirmations: Map<Finding, Confirmation>; outcome?: RunOutcome }> {
  const chosen = [...groupBy(found, ({ risk }) => risk.container.pod.owner.key).values()]
    .slice(0, count)
    .map(([worst]) => worst);
  const confirmations = new Map<Finding, Confirmation>();
  if (chosen.length === 0) return { confirmations };
  const provider = await chooseKernelByDefault({ cluster }, context);
  const [capabilities] = await provider.survey(context);
  const [first, ...others] = chosen.flatMap((one): RunPlan[] => {
    try {
      return [planRun(workloadsOf(one), [fromFormula(one.risk.model.formula)], capabilities, true)];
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
    if (before) confirmations.set(one.finding, judgeConfirmation(before, after));
  }
  return { confirmations, outcome };
}

/** The node as it is, and then with the fix if there is one. */
export function workloadsOf({ risk: { model, container, lead, needsWorstSplit }, fix }: FoundRisk): Workload[] {
  const { workload, pods, name } = model.node;
  const { id, usageBytes, facts, pod } = container;
  const before: Workload = {
    ...workload,
    name: `${facts.id} on ${name}, before the fix`,
    usage: needsWorstSplit
      ? new Map([...workload.usage, [id, withLargestProcess(usageBytes, facts.processes ?? 1, 1)]])
      : workload.usage,
    expect: { survives: [id] },
    runaway: { containers: lead.runaway.replicas.map((replica) => replica.id) },
  };
  if (!fix) return [before];
  const fixed = pods.map((one) => (one.owner.key === pod.owner.key ? applyChange(one.pod, fix.change) : one.pod));
  return [before, { ...before, name: `${facts.id} on ${name}, after the fix`, pods: fixed }];
}

export function judgeConfirmation(before: CellResult, after: CellResult | undefined): Confirmation {
  const cells = after ? [before, after] : [before];
  const disagreement = cells.flatMap(({ disagreements }) => disagreements)[0];
  const isRefuted = disagreement !== undefined || before.verdict === "held" || after?.verdict === "violated";
  const isShown = before.verdict === "violated" && (after?.verdict ?? "held") === "held";
  const parts = [
    after ? `before the fix, ${describeKills(before)}` : describeKills(before),
    ...(after ? [`after it, ${describeKills(after)}`] : []),
    ...(disagreement ? [disagreement] : []),
  ];
  const method = before.plan ? ` (${describeMethod(before.plan)})` : "";
  return { confirmed: isRefuted ? false : isShown || null, observation: parts.join("; ") + method };
}

function describeKills({ verdict, reason, trials }: CellResult): string {
  const count = trials.find(({ valid }) => valid)?.kills.length;
  if (verdict === "violated") return `it died in kill ${count}, and the runaway lived`;
  return verdict === "held"
    ? `it survived, and the runaway died in kill ${count}`
    : `the trial was ${verdict}: ${reason}`;
}
