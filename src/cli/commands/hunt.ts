import { writeFile } from "node:fs/promises";
import { chooseCluster, openCluster } from "../../cluster/choose-cluster.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { readClusterFile } from "../../cluster/cluster-file.ts";
import { InputError, messageOf } from "../../errors.ts";
import { commandLine } from "../../host/paths.ts";
import { findShipped } from "../../input/shipped.ts";
import type { Formula } from "../../model/formulas/formula.ts";
import { chooseFormulas, formulaChoice } from "../../model/formulas/index.ts";
import { planFind, writeFind } from "../../model/hunt/find.ts";
import { COUNTING_ERROR_BYTES } from "../../model/hunt/judge.ts";
import { type Search, search } from "../../model/hunt/search.ts";
import type { Plan } from "../../model/plan.ts";
import type { Testbed } from "../../model/testbed.ts";
import type { Workload } from "../../model/workload.ts";
import type { Context } from "../../progress.ts";
import {
  type Confirmation,
  type HuntResult,
  RATES_CAVEAT,
  type ReportedFind,
  renderHunt,
} from "../../report/hunt-text.ts";
import type { RunOutcome } from "../../run/run.ts";
import { runSchedule } from "../../run/run-schedule.ts";
import { makeSchedule } from "../../run/schedule.ts";
import type { CellResult } from "../../verdict/result.ts";
import { parseWorkload } from "../../workload/load-workload.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print } from "../output.ts";

interface HuntOptions extends OutputOptions {
  formula?: string[];
  seed: string;
  samples: string;
  write?: string;
  confirm?: boolean;
  cluster?: string;
  out?: string;
}

interface Find {
  formula: Formula;
  yaml: string;
  workload: Workload;
  plan: Plan;
}

const LARGEST_SEED = 2 ** 32 - 1;
const MOST_SAMPLES = 10_000_000;

export async function hunt(options: HuntOptions): Promise<number> {
  await checkOptions(options);
  const seed = wholeNumber("--seed", options.seed, 0, LARGEST_SEED);
  const samples = wholeNumber("--samples", options.samples, 1, MOST_SAMPLES);
  const searches = chooseFormulas(options.formula ?? []).map((formula) => search(formula, seed, samples));

  // Only now, because the search never yields to a signal handler.
  const context = interruptibleContext();
  const cluster = await (options.confirm ? chooseCluster(options, context, "a true-size node") : openCluster("vm"));
  const testbed = await cluster.survey(context);
  const finds = await Promise.all(searches.map((one) => checkFind(one, testbed)));
  const result: HuntResult = {
    seed,
    samples,
    countingErrorBytes: COUNTING_ERROR_BYTES,
    caveat: RATES_CAVEAT,
    hunts: searches.map(({ formula, rates }, index) => ({
      formula: formula.name,
      modelRates: rates,
      find: finds[index] ? reportFind(finds[index]) : null,
    })),
  };
  if (options.write !== undefined && searches[0])
    result.written = await write(options.write, searches[0].formula, finds[0]);

  const runnable = options.confirm ? finds.filter((find) => find !== undefined) : [];
  const outcome = runnable.length > 0 ? await play(runnable, cluster, testbed, options.out, context) : undefined;
  if (outcome) result.run = { ...outcome.result, confirmations: outcome.result.results.map(judgeConfirmation) };
  print(result, renderHunt, options);
  if (outcome?.interruption) throw outcome.interruption;
  return exitCodeOfConfirmations(result.run?.confirmations ?? []);
}

async function checkOptions({ confirm, cluster, out }: HuntOptions): Promise<void> {
  if (!confirm && (cluster ?? out) !== undefined) throw new InputError("--cluster and --out need --confirm");
  if (cluster && (await readClusterFile(findShipped("cluster", cluster).path)).type !== "vm")
    throw new InputError(`--cluster: ${cluster} would scale the workload, and --confirm needs its true size. Use vm`);
}

function wholeNumber(option: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InputError(`${option}: it must be a whole number from ${least} to ${most}`);
}

async function checkFind({ formula, smallest }: Search, testbed: Testbed): Promise<Find | undefined> {
  if (!smallest) return undefined;
  const yaml = writeFind(smallest, formula);
  const workload = await parseWorkload(yaml, "hunt");
  return { formula, yaml, workload, plan: planFind(workload, formula, testbed) };
}

function reportFind({ yaml, plan: { workload, deaths, containers } }: Find): ReportedFind {
  const scores = Object.fromEntries(containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
  const predicted = { victim: deaths[0]?.leaders[0] ?? "", marginBytes: deaths[0]?.marginBytes ?? 0, scores };
  return { workload, yaml, predicted };
}

async function write(file: string, formula: Formula, find: Find | undefined): Promise<HuntResult["written"]> {
  if (!find) return { formula: formula.name, file: null, next: null };
  await writeFile(file, find.yaml, { flag: "wx" }).catch((error: unknown) => {
    throw new InputError(`--write: ${messageOf(error)}`);
  });
  const choice = formulaChoice(formula);
  const next = commandLine(file, "--cluster", "vm", "--formula", choice === formula.name ? choice : `'${choice}'`);
  return { formula: formula.name, file, next };
}

async function play(
  finds: Find[],
  cluster: Cluster,
  testbed: Testbed,
  out: string | undefined,
  context: Context,
): Promise<RunOutcome> {
  const workloads = finds.map(({ workload }) => workload);
  // Each find runs under its own formula alone, and is already planned so.
  const schedule = { ...makeSchedule(workloads, [], testbed), cells: finds.map(({ plan }) => plan) };
  const files = Object.fromEntries(finds.map(({ workload, yaml }) => [`${workload.name}.yaml`, yaml]));
  const formulas = finds.map(({ formula }) => formula);
  return runSchedule({ cluster, schedule, formulas, trials: 1, out, files }, context);
}

export function judgeConfirmation({ formula, verdict, reason, kills, disagreements }: CellResult): Confirmation {
  const killed = `a real kernel killed ${Object.keys(kills).join(" and ")}`;
  if (disagreements.length > 0 || verdict === "held")
    return { formula, confirmed: false, reason: `the node and the model disagree: ${disagreements[0] ?? killed}` };
  if (verdict === "violated") return { formula, confirmed: true, reason: `${killed}, as predicted` };
  return { formula, confirmed: null, reason: `the run was ${verdict}: ${reason}` };
}

export function exitCodeOfConfirmations(confirmations: readonly Confirmation[]): number {
  if (confirmations.some(({ confirmed }) => confirmed === false)) return EXIT.violated;
  return confirmations.some(({ confirmed }) => confirmed === null) ? EXIT.inconclusive : EXIT.ok;
}
