import { writeFile } from "node:fs/promises";
import { type ClusterOptions, chooseCluster } from "../../cluster/choose-cluster.ts";
import { canRunVm } from "../../cluster/vm/vm-cluster.ts";
import { InputError, messageOf } from "../../errors.ts";
import { commandLine } from "../../host/paths.ts";
import type { Formula } from "../../model/formulas/formula.ts";
import { chooseFormulas } from "../../model/formulas/index.ts";
import { legacy } from "../../model/formulas/legacy.ts";
import { planWorkload } from "../../model/planner.ts";
import { type ReproductionResult, renderReproduction } from "../../report/reproduction-text.ts";
import { asWhatIf, makeReproduction, type Reproduction } from "../../reproduce/reproduction.ts";
import { runSchedule } from "../../run/run-schedule.ts";
import { makeSchedule } from "../../run/schedule.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type LogOptions, openLog } from "../log-options.ts";
import { type OutputOptions, print, say } from "../output.ts";

interface ReproduceOptions extends LogOptions, ClusterOptions, OutputOptions {
  formula?: string[];
  write?: string;
  trials: number;
  out?: string;
}

export async function reproduce(path: string, options: ReproduceOptions): Promise<number> {
  const formulas = options.formula ? chooseFormulas(options.formula) : [];
  const { events, noKill, sceneOf } = await openLog(path, options);
  if (events.length > 1) say(`The log has ${events.length} kills. This is the first; --event N takes another.`);
  const reproduction = events[0]
    ? await makeReproduction(sceneOf(events[0]))
    : { cannotTell: noKill.replace(/\.$/, "") };
  if ("cannotTell" in reproduction) {
    print(
      { reproduced: null, reason: reproduction.cannotTell, notes: [], directory: null, results: [] },
      renderReproduction,
      options,
    );
    return EXIT.inconclusive;
  }
  if (options.write !== undefined) return write(options.write, reproduction, options);

  const result = await play(reproduction, formulas, options);
  print(result, renderReproduction, options);
  return result.reproduced === null ? EXIT.inconclusive : result.reproduced ? EXIT.ok : EXIT.violated;
}

async function write(file: string, { text, notes }: Reproduction, options: OutputOptions): Promise<number> {
  await writeFile(file, text, { flag: "wx" }).catch((error: unknown) => {
    throw new InputError(`--write: ${messageOf(error)}`);
  });
  const next = commandLine(file, ...(canRunVm() ? ["--cluster", "vm"] : []), "--formula", "legacy");
  const lines = [...notes, `Wrote ${file}. Nothing was run. Next: ${next}`];
  print({ reproduced: null, file, notes }, (_, paint) => lines.map((line) => `${paint(line)}\n`).join(""), options);
  return EXIT.ok;
}

async function play(
  reproduction: Reproduction,
  formulas: Formula[],
  options: ReproduceOptions,
): Promise<ReproductionResult> {
  const context = interruptibleContext();
  const cluster = await chooseCluster(options, context, canRunVm() ? "a node of the logged size" : undefined);
  const testbed = await cluster.survey(context);
  const schedule = makeSchedule([reproduction.workload], [legacy], testbed);
  schedule.cells.push(...planWorkload(asWhatIf(reproduction), formulas, testbed));

  const { trials, out } = options;
  const files = { "workload.yaml": reproduction.text };
  const { result, interruption } = await runSchedule({ cluster, schedule, formulas, trials, out, files }, context);
  if (interruption) throw interruption;
  const { verdict, reason = "" } = result.results[0] ?? {};
  const reproduced = verdict === "held" ? true : verdict === "violated" ? false : null;
  const victims = result.results[0]?.trials.flatMap(({ valid, victim }) => (valid ? [victim?.group] : [])) ?? [];
  const killed = `a real kernel killed ${[...new Set(victims)].join(" and ")}`;
  const reasons = new Map([
    [true, `${killed}, the counterpart of the logged victim`],
    [false, `${killed}, where the log names ${reproduction.victimId}`],
    [null, reason],
  ]);
  return { ...result, reproduced, reason: reasons.get(reproduced) ?? "", notes: reproduction.notes };
}
