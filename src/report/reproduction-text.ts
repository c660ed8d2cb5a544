import type { ReproductionResult } from "../analysis/reproduce/reproduce-log.ts";
import type { CellResult } from "../verdict/result.ts";
import { describeKills } from "./cell-section.ts";
import { renderRun } from "./terminal.ts";
import type { Paint } from "./text.ts";

export function renderReproduction(
  { reproduced, reason, notes, directory, results }: ReproductionResult,
  paint: Paint,
): string {
  const answer =
    reproduced === null
      ? paint("CANNOT TELL", "bold", "yellow")
      : reproduced
        ? paint("REPRODUCED", "bold", "green")
        : paint("NOT REPRODUCED", "bold", "red");
  return [
    ...(directory === null ? [] : [renderRun({ directory, results }, paint)]),
    `${answer}: ${paint(reason)}.`,
    ...results.slice(1).map((result) => paint(describeWhatIf(result))),
    ...notes.map((note) => paint(note, "dim")),
    "",
  ].join("\n");
}

function describeWhatIf({ formula, verdict, kills, reason }: CellResult): string {
  const opening = `Under ${formula}, with the requests and limits in workload.yaml`;
  if (verdict === "held") return `${opening}, the victim was spared, and the kernel killed ${describeKills(kills)}.`;
  return verdict === "violated"
    ? `${opening}, the victim died all the same.`
    : `${opening}, there is no answer: ${reason}.`;
}
