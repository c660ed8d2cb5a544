import { type Command, Option } from "@commander-js/extra-typings";
import { collect, countValue, digitsValue, once, sizesValue } from "../option-values.ts";
import {
  CONFIRM_CLUSTER_HELP,
  DUMP_KUBERNETES_HELP,
  JOBS_HELP,
  JSON_HELP,
  OUT_HELP,
  PROCESSES_HELP,
  type SetExitCode,
  USAGE_HELP,
} from "../shared-options.ts";

export function defineHunt(program: Command, setExitCode: SetExitCode): void {
  program
    .command("hunt")
    .description(
      "compare and tune formulas, by predicting on many nodes who dies before the container that fills the node",
    )
    .option(
      "--formula <formula>",
      "the oom_score_adj formula: a name, all, or NAME=EXPRESSION. To tune a constant, write a range such as [600..1000:50] in its place; repeatable (default: legacy and proposed)",
      collect,
    )
    .option("--seed <number>", "the seed for the generated nodes and workloads (default: 1)", once(digitsValue))
    .option("--nodes <count>", "how many nodes full of pods to generate (default: 2000)", once(digitsValue))
    .option(
      "--fullness <percent>",
      "fill each node to at least this percentage before a container starts to grow",
      once(digitsValue),
    )
    .option(
      "--worker-size <quantity>",
      "the size of each worker process that the growing container adds; repeatable (default: 1Gi and 128Mi)",
      sizesValue,
    )
    .option(
      "--samples <count>",
      "how many workloads of 2 to 8 containers to search for a counterexample, in which the wrong container dies (default: 200000)",
      once(digitsValue),
    )
    .option("--manifests <file>", "a dump of your cluster, in place of generated nodes; repeatable", collect)
    .option("--usage <usage>", `with --manifests, ${USAGE_HELP}`, collect)
    .option("--processes <count>", `with --manifests, ${PROCESSES_HELP}`, once(countValue))
    .option("--node <name>", "with --manifests, use only this node; repeatable (default: all)", collect)
    .option("--kubernetes <version>", DUMP_KUBERNETES_HELP, once(String))
    .addOption(new Option("--full", "print every formula, breakdown and counterexample").conflicts("json"))
    .option("--write <file>", "save the first formula's counterexample as a workload file")
    .option(
      "--confirm [count]",
      "run each counterexample on a real kernel. With a count, run that many generated nodes instead, each until its first kill",
      once(digitsValue),
    )
    .option(
      "--until-runaway-dies <count>",
      "with --confirm N, run this many of those nodes until the growing container itself is killed",
      once(digitsValue),
    )
    .option("--cluster <cluster>", CONFIRM_CLUSTER_HELP)
    .option("--jobs <count>", `with --confirm, ${JOBS_HELP}`, once(countValue))
    .option("--out <directory>", `with --confirm, ${OUT_HELP}`)
    .option("--json", JSON_HELP)
    .action(async (options) => {
      setExitCode(await (await import("../commands/hunt.ts")).hunt(options));
    });
}
