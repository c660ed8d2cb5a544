import type { Command } from "@commander-js/extra-typings";
import { bytesValue, collect, countValue, once } from "../option-values.ts";
import {
  JOBS_HELP,
  NODE_MEMORY_HELP,
  PROCESSES_HELP,
  type SetExitCode,
  USAGE_HELP,
  withPodOptions,
} from "../shared-options.ts";

export function defineAudit(program: Command, setExitCode: SetExitCode): void {
  withPodOptions(program.command("audit"), "legacy")
    .description("find the pods of a cluster that would die before the one that caused the OOM, and what to change")
    .option(
      "--context <name>",
      "the kubeconfig context to read (default: with no manifests, the current one)",
      once(String),
    )
    .option("--kubeconfig <file>", "as in kubectl", once(String))
    .option("--prometheus <url>", "take the peaks and medians of usage from there", once(String))
    .option("--window <duration>", "how far back to look (default: 7d)", once(String))
    .option("--prometheus-token-file <file>", "a bearer token (default: OOMLAB_PROMETHEUS_TOKEN)", once(String))
    .option("--prometheus-header <header>", "'NAME: VALUE'; repeatable", collect)
    .option("--prometheus-selector <matchers>", `more label matchers, such as 'cluster="prod"'`, once(String))
    .option(
      "--prometheus-query <query>",
      "FIGURE=PROMQL or FIGURE=off, for rss, mappedFile, swap, workingSet or processes; repeatable",
      collect,
    )
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .option(
      "--protect <selector>",
      "a label selector; repeatable (default: a priority above 0, or a limit equal to the request)",
      collect,
    )
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--kubernetes <version>", "1.29 or later (default: each Node's)", once(String))
    .option("--write-patches <directory>", "write each owner's fix into this new folder", once(String))
    .option("--baseline <file>", "known findings; only a new one then fails", once(String))
    .option("--update-baseline", "write this audit's findings into the baseline")
    .option(
      "--confirm [count]",
      "try the first findings on a real kernel, before and after the fix (default: 3)",
      countValue,
    )
    .option("--cluster <cluster>", "with --confirm, the test cluster (default: kernel where it can run, else kind)")
    .option("--jobs <count>", `with --confirm, ${JOBS_HELP}`, once(countValue))
    .option(
      "--out <directory>",
      "write HTML, Markdown, JUnit and SARIF here; with --confirm it is the run folder",
      once(String),
    )
    .option("--full", "list every node and finding")
    .action(async (options) => setExitCode(await (await import("../commands/audit.ts")).audit(options)));
}
