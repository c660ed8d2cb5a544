import type { Command } from "@commander-js/extra-typings";
import { collect, countValue, digitsValue, once } from "../option-values.ts";
import { JOBS_HELP, JSON_HELP, OUT_HELP, type SetExitCode } from "../shared-options.ts";

export function defineHunt(program: Command, setExitCode: SetExitCode): void {
  program
    .command("hunt")
    .description("search the model for inversions of a formula, and compare formulas' rates")
    .option(
      "--formula <formula>",
      "a name, all, or NAME=EXPRESSION; repeatable (default: legacy and proposed)",
      collect,
    )
    .option("--seed <number>", "chooses the workloads (default: 1)", digitsValue)
    .option("--samples <count>", "how many workloads to judge (default: 200000)", digitsValue)
    .option("--write <file>", "save the first formula's find as a workload")
    .option("--confirm", "run each find on a real kernel at true size")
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
