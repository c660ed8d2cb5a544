import type { Command } from "@commander-js/extra-typings";
import { bytesValue, collect, countValue, digitsValue, once } from "../option-values.ts";
import {
  JOBS_HELP,
  NODE_MEMORY_HELP,
  PRESSURE_OPTION,
  PROCESSES_HELP,
  type SetExitCode,
  USAGE_HELP,
  withPodOptions,
} from "../shared-options.ts";

export function defineSweep(program: Command, setExitCode: SetExitCode): void {
  withPodOptions(program.command("sweep"), "legacy and proposed")
    .description("vary one or two values in the model, and find where each formula's verdict flips")
    .argument("[workload]", "a shipped name or a file (default: orchestrator-executor)")
    .option(
      "--vary <parameter=from..to>",
      "node.memory, node.evictionHard, or POD/CONTAINER. and one of request, limit, usage, processes, leakRate; once or twice",
      collect,
    )
    .option("--steps <count>", "values on each axis (default: 100)", once(digitsValue))
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .addOption(PRESSURE_OPTION)
    .option("--kubernetes <version>", "1.29 or later (default: the Node's or the nearest, else 1.34)", once(String))
    .option("--confirm", "run a real trial on each side of the flips")
    .option(
      "--cluster <cluster>",
      "with --confirm, a shipped cluster or a cluster file (default: kernel where it can run, else kind)",
      once(String),
    )
    .option("--jobs <count>", `with --confirm, ${JOBS_HELP}`, once(countValue))
    .option(
      "--out <directory>",
      "for sweep.html; with --confirm, the run folder (default: a new one under runs/)",
      once(String),
    )
    .action(async (workload, options) => {
      setExitCode(await (await import("../commands/sweep.ts")).sweep(workload, options));
    });
}
