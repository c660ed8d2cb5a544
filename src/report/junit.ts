import junit, { type Builder } from "junit-report-builder";
import { nameCell } from "../plan/cell-key.ts";
import { describeMethod } from "../plan/method.ts";
import type { ReportInput } from "../run/judge-folders.ts";
import { visible } from "../util/text.ts";
import { isChangeOf } from "../verdict/baseline.ts";
import type { CellResult } from "../verdict/result.ts";
import { describeKills } from "./cell-section.ts";
import { describeAssumptions, describeFirstKillers, describeMargin, describeVerdict } from "./summary/cell-facts.ts";
import { describeChange } from "./summary/overview.ts";
import { describeRace } from "./timeline.ts";

export function newJunitBuilder(): Builder {
  // The package's types put the builder under `default`, but Node imports the builder itself.
  return (junit as unknown as Builder).newBuilder();
}

/** The builder puts this text in a CDATA section, which `]]>` would end. The builder escapes only the first `]]>`. */
export function toStandardOutput(lines: readonly string[]): string {
  return lines.map(visible).join("\n").replaceAll("]]>", "]]\\u{3e}");
}

export function renderJunit(input: ReportInput): string {
  const builder = newJunitBuilder();
  const suite = builder.testSuite().name("oomlab").timestamp(input.createdAt);
  suite.property("oomlabVersion", visible(input.oomlabVersion));
  if (input.missingShards.length > 0) suite.property("missingShards", input.missingShards.join(", "));
  for (const cell of input.results) {
    const testCase = suite
      .testCase()
      .className(visible(cell.workload))
      .name(visible(nameCell(cell)));
    testCase.standardOutput(toStandardOutput(listFacts(cell)));
    const failures = listFailures(cell, input);
    const isLost = input.lostVerdicts?.some((lost) => !lost.isUnsupported && isChangeOf(cell, lost));
    const isError = input.changes ? cell.lacksTrials || isLost : cell.verdict === "inconclusive";
    if (failures.length > 0) testCase.failure(visible(failures.join("; ")));
    else if (isError) testCase.error(visible(cell.reason));
    else if (cell.verdict === "inconclusive" || cell.verdict === "skipped") testCase.skipped();
  }
  return `${builder.build()}\n`;
}

function listFailures(cell: CellResult, { changes }: ReportInput): string[] {
  const violation = cell.verdict === "violated" ? [`violated: ${describeVerdict(cell)}`] : [];
  return [
    ...(changes?.filter((change) => isChangeOf(cell, change)).map(describeChange) ?? violation),
    ...cell.disagreements.map((text) => `the model is wrong here: ${text}`),
  ];
}

/** A case that passes against a baseline may be a known violation, so each states its verdict. */
function listFacts(cell: CellResult): string[] {
  const { verdict, reason, plan, kills, sharedWith, trials } = cell;
  const facts = {
    [verdict]: reason,
    rule: plan?.rule,
    assumed: describeAssumptions(cell),
    method: plan && describeMethod(plan),
    "first to act": describeFirstKillers(cell),
    "first victim": describeKills(kills),
    margin: describeMargin(cell),
    "trials shared with": sharedWith,
    "predicted, not observed": plan?.trigger.kind === "live" && describeRace(plan.trigger.race),
  };
  return [
    ...Object.entries(facts).flatMap(([label, text]) => (text ? [`${label}: ${text}`] : [])),
    ...trials.flatMap((trial, index) => (trial.valid ? [] : [`invalid trial ${index + 1}: ${trial.reason}`])),
  ];
}
