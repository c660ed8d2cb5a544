import { resolve } from "node:path";
import { commandLine } from "../../host/paths.ts";
import { renderDryRun } from "../../report/dry-run.ts";
import { renderRun } from "../../report/terminal.ts";
import { type BaselineOptions, openBaseline } from "../../run/against-baseline.ts";
import { estimateRun } from "../../run/dry-run.ts";
import { type ResumeOptions, resumeRun } from "../../run/resume.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import { prepareRun } from "../../run/start-run.ts";
import { InputError } from "../../util/errors.ts";
import { loadMatrix } from "../../workload/load-workloads.ts";
import { conclude } from "../conclusion.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print, say } from "../output.ts";

interface RunOptions extends ResumeOptions, BaselineOptions, OutputOptions {
  dryRun?: boolean;
  resume?: string | true;
}

export async function run(choices: string[], options: RunOptions): Promise<number> {
  const baseline = await openBaseline(options);
  const outcome = options.resume
    ? await resumeRun(folderToResume(options), choices, options, interruptibleContext())
    : await start(choices, options);
  if (!outcome) return EXIT.ok;
  // The reports' libraries are slow to load, and a dry run has no use for them.
  const { finishRun } = await import("../../report/finish-run.ts");
  // One shard is not incomplete because the other shards are absent.
  const finished = await finishRun({ ...outcome, result: { ...outcome.result, missingShards: [] } }, baseline);
  if (!finished.interruption) return conclude(finished, options);
  print(finished.result, renderRun, options);
  say(`To finish this run: ${commandLine("--resume", outcome.result.directory)}`);
  throw finished.interruption;
}

/** Returns nothing for a dry run. */
async function start(choices: string[], options: RunOptions): Promise<RunOutcome | undefined> {
  const workloads = await loadMatrix(choices, options, say);
  const context = interruptibleContext();
  const request = await prepareRun(workloads, options, context);
  if (!options.dryRun) return runCells(request, context);
  print(await estimateRun(request, context), renderDryRun, options);
  return undefined;
}

function folderToResume({ resume, out, dryRun }: RunOptions): string {
  const directory = resume === true ? out : resume;
  if (directory === undefined) throw new InputError("--resume needs the run folder");
  if (dryRun)
    throw new InputError("--resume cannot be a dry run. To see what the run folder holds, use the report command");
  if (out !== undefined && resolve(out) !== resolve(directory))
    throw new InputError("--resume writes into the run's own folder, but --out names another folder. Leave out --out");
  return directory;
}
