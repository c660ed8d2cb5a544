import type { Command } from "@commander-js/extra-typings";
import { bytesValue, collect, countValue, digitsValue, once } from "../option-values.ts";
import {
  CONFIRM_CLUSTER_HELP,
  JOBS_HELP,
  NODE_MEMORY_HELP,
  PRESSURE_OPTION,
  PROCESSES_HELP,
  type SetExitCode,
  USAGE_HELP,
  WORKLOAD_HELP,
  withPodOptions,
} from "../shared-options.ts";

export function defineSweep(program: Command, setExitCode: SetExitCode): void {
  withPodOptions(program.command("sweep"), "legacy and proposed")
    .description("vary one or two values of a workload, and predict where each formula's verdict changes")
    .argument("[workload]", WORKLOAD_HELP)
    .option(
      "--vary <parameter=from..to>",
      "what to vary, such as node.memory=4Gi..1Ti. The parameter is node.memory, node.evictionHard or POD/CONTAINER.FIELD, where FIELD is request, limit, usage, processes or leakRate; give it once or twice",
      collect,
    )
    .option("--steps <count>", "how many values to try for each parameter (default: 100)", once(digitsValue))
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .addOption(PRESSURE_OPTION)
    .option(
      "--kubernetes <version>",
      "the Kubernetes version: 1.29 or later (default: the version nearest to that of a Node in the manifests, else 1.34)",
      once(String),
    )
    .option("--confirm", "where the verdict changes, run a trial on a real kernel on each side of the change")
    .option("--cluster <cluster>", CONFIRM_CLUSTER_HELP, once(String))
    .option("--jobs <count>", `with --confirm, ${JOBS_HELP}`, once(countValue))
    .option(
      "--out <directory>",
      "write sweep.html into this folder, and with --confirm the kernel logs too (default with --confirm: a new folder under runs/)",
      once(String),
    )
    .action(async (workload, options) => {
      setExitCode(await (await import("../commands/sweep.ts")).sweep(workload, options));
    });
}
