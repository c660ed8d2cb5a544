import { commandLine } from "../../host/paths.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { formulaChoice } from "../../kubernetes/formulas/index.ts";
import { COUNTING_ERROR_BYTES } from "../../model/kill.ts";
import type { Capabilities } from "../../plan/capabilities.ts";
import { NO_KUBELET } from "../../plan/method.ts";
import type { Plan } from "../../plan/plan.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { chooseForConfirmation } from "../../provider/choose-provider.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import { joinRunPlans, planRun } from "../../run/run-plan.ts";
import { yamlFileNamer } from "../../util/file-names.ts";
import type { Context } from "../../util/progress.ts";
import { silentProgress } from "../../util/progress.ts";
import type { CellResult } from "../../verdict/result.ts";
import { parseWorkload } from "../../workload/load-workload.ts";
import type { Workload } from "../../workload/workload.ts";
import { writeNewWorkload } from "../../workload/write-workload.ts";
import { planCounterexample, writeCounterexample } from "./counterexample.ts";
import { planSampledNodes, sampleNodes } from "./full-nodes/sampled-nodes.ts";
import { judgeSampledRun } from "./full-nodes/sampled-run.ts";
import type { HuntOptions } from "./hunt-options.ts";
import { checkHuntOptions } from "./hunt-options.ts";
import { type Confirmation, type HuntResult, RATES_CAVEAT, type ReportedCounterexample } from "./hunt-result.ts";
import type { Search } from "./search.ts";
import type { Searches } from "./search-formulas.ts";

interface Counterexample {
  formula: Formula;
  yaml: string;
  workload: Workload;
  plan: Plan;
}

/** Runs after `searchFormulas`. It checks each counterexample, and then writes or runs what the options ask for. */
export async function concludeHunt(
  { seed, samples, searches, ...onFullNodes }: Searches,
  options: HuntOptions,
  context: Context,
): Promise<{ result: HuntResult; outcome?: RunOutcome }> {
  // Without `--confirm`, counterexamples are still checked by planning them for the kernel cluster.
  const { provider, capabilities } = await (options.confirm
    ? chooseForConfirmation({ cluster: options.cluster }, context)
    : chooseForConfirmation({ cluster: "kernel" }, { ...context, progress: silentProgress }));
  const counterexamples = await Promise.all(searches.map((one) => check(one, capabilities)));
  const result: HuntResult = {
    seed,
    samples,
    ...onFullNodes,
    countingErrorBytes: COUNTING_ERROR_BYTES,
    caveat: RATES_CAVEAT,
    hunts: searches.map(({ formula, rates }, index) => ({
      formula: formula.name,
      modelRates: rates,
      find: counterexamples[index] ? describe(counterexamples[index]) : null,
    })),
  };
  if (options.write !== undefined && searches[0])
    result.written = await write(options.write, searches[0].formula, counterexamples[0]);

  const request = { provider, trials: 1, out: options.out, jobs: options.jobs };
  if (typeof options.confirm === "number") {
    const formulas = searches.map(({ formula }) => formula);
    const sampled = sampleNodes(
      seed,
      formulas,
      options.confirm,
      options.untilRunawayDies ?? 0,
      checkHuntOptions(options).filling,
    );
    const outcome = await runCells({ ...request, runPlan: planSampledNodes(sampled, capabilities) }, context);
    return { result: { ...result, sampledRun: judgeSampledRun(sampled, outcome.result) }, outcome };
  }

  const runnable = options.confirm ? counterexamples.filter((one) => one !== undefined) : [];
  // Each counterexample runs only under its own formula.
  const [first, ...others] = runnable.map(({ workload, formula }) =>
    planRun([workload], [fromFormula(formula)], capabilities),
  );
  if (!first) return { result };
  const nameFile = yamlFileNamer();
  const files = Object.fromEntries(runnable.map(({ workload, yaml }) => [nameFile(workload.name), yaml]));
  const outcome = await runCells({ ...request, runPlan: joinRunPlans(first, ...others), files }, context);
  return {
    result: { ...result, run: { ...outcome.result, confirmations: outcome.result.results.map(judgeConfirmation) } },
    outcome,
  };
}

async function check({ formula, smallest }: Search, capabilities: Capabilities): Promise<Counterexample | undefined> {
  if (!smallest) return undefined;
  const yaml = writeCounterexample(smallest, formula);
  const workload = await parseWorkload(yaml, "hunt");
  return { formula, yaml, workload, plan: planCounterexample(workload, formula, capabilities) };
}

function describe({ yaml, plan: { workload, deaths, containers } }: Counterexample): ReportedCounterexample {
  const scores = Object.fromEntries(containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
  return {
    workload,
    yaml,
    predicted: { victim: deaths[0]?.predictedVictims[0] ?? "", marginBytes: deaths[0]?.marginBytes ?? 0, scores },
  };
}

async function write(
  file: string,
  formula: Formula,
  counterexample: Counterexample | undefined,
): Promise<HuntResult["written"]> {
  if (!counterexample) return { formula: formula.name, file: null, next: null };
  await writeNewWorkload(file, counterexample.yaml);
  const choice = formulaChoice(formula);
  const next = commandLine(file, "--cluster", "vm", "--formula", choice === formula.name ? choice : `'${choice}'`);
  return { formula: formula.name, file, next };
}

export function judgeConfirmation({ formula, verdict, reason, kills, disagreements, plan }: CellResult): Confirmation {
  const killed = `a real kernel${plan?.withoutKubelet ? `, with ${NO_KUBELET},` : ""} killed ${Object.keys(kills).join(" and ")}`;
  if (disagreements.length > 0 || verdict === "held")
    return { formula, confirmed: false, reason: `the node and the model disagree: ${disagreements[0] ?? killed}` };
  if (verdict === "violated") return { formula, confirmed: true, reason: `${killed}, as predicted` };
  return { formula, confirmed: null, reason: `the run was ${verdict}: ${reason}` };
}
