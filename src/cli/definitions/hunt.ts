import { type Command, Option } from "@commander-js/extra-typings";
import { collect, countValue, digitsValue, once, sizesValue } from "../option-values.ts";
import {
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
    .description("compare and tune formulas on full nodes in the model, and find their smallest inversions")
    .option(
      "--formula <formula>",
      "a name, all, or NAME=EXPRESSION, with ranges such as [600..1000:50] to tune; repeatable (default: legacy and proposed)",
      collect,
    )
    .option("--seed <number>", "chooses the nodes and the small workloads (default: 1)", once(digitsValue))
    .option("--nodes <count>", "how many full nodes to generate (default: 2000)", once(digitsValue))
    .option("--fullness <percent>", "fill each node to at least this share before the runaway grows", once(digitsValue))
    .option(
      "--worker-size <quantity>",
      "the size of a runaway's workers; repeatable (default: 1Gi and 128Mi)",
      sizesValue,
    )
    .option("--samples <count>", "how many small workloads to judge (default: 200000)", once(digitsValue))
    .option("--manifests <file>", "a dump of your cluster, in place of generated nodes; repeatable", collect)
    .option("--usage <usage>", `with --manifests, ${USAGE_HELP}`, collect)
    .option("--processes <count>", `with --manifests, ${PROCESSES_HELP}`, once(countValue))
    .option("--node <name>", "with --manifests, a node to take; repeatable (default: all)", collect)
    .option("--kubernetes <version>", DUMP_KUBERNETES_HELP, once(String))
    .addOption(new Option("--full", "print every formula, breakdown and counterexample").conflicts("json"))
    .option("--write <file>", "save the first formula's find as a workload")
    .option(
      "--confirm [count]",
      "run each find on a real kernel, or that many full nodes to the first kill",
      once(digitsValue),
    )
    .option("--until-runaway-dies <count>", "with --confirm N, how many of them to run to the end", once(digitsValue))
    .option(
      "--cluster <cluster>",
      "with --confirm, a shipped cluster or a cluster file (default: kernel where it can run, else kind)",
    )
    .option("--jobs <count>", `with --confirm, ${JOBS_HELP}`, once(countValue))
    .option("--out <directory>", `with --confirm, ${OUT_HELP}`)
    .option("--json", JSON_HELP)
    .action(async (options) => {
      setExitCode(await (await import("../commands/hunt.ts")).hunt(options));
    });
}
