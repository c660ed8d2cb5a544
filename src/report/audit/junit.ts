import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { VERSION } from "../../host/version.ts";
import { visible } from "../../util/text.ts";
import { plain } from "../document/document.ts";
import { newJunitBuilder, toStandardOutput } from "../junit.ts";
import { listGateCases } from "./gate.ts";
import { rankNodes } from "./nodes.ts";
import { FILE } from "./outline.ts";
import { listNotes } from "./sections.ts";

export function renderAuditJunit(result: AuditResult): string {
  const builder = newJunitBuilder();
  const suite = builder.testSuite().name("oomlab audit");
  const properties = {
    oomlabVersion: [VERSION],
    formula: result.formulas.slice(0, 1),
    source: [result.source],
    usageSource: result.usageSources,
    protects: [result.protects],
    assumption: new Set(result.assumptions),
    note: listNotes(result, FILE).map(plain),
  };
  for (const [name, values] of Object.entries(properties))
    for (const value of values) suite.property(name, visible(value));
  for (const { ownerContainer, change, outcome, lines } of listGateCases(result)) {
    const testCase = suite.testCase().className(change ? "regression" : "container");
    testCase.name(visible(change ? `${ownerContainer} ${change}` : ownerContainer));
    testCase.standardOutput(toStandardOutput(lines));
    if (outcome === "failure") testCase.failure(visible(lines[0] ?? ""));
    else if (outcome === "error") testCase.error(visible(lines.at(-1) ?? ""));
    else testCase.skipped();
  }
  for (const { node, verdict, summary } of rankNodes(result)) {
    const hasMistakes = node.mistakes.length > 0;
    // The containers that fail such a node are test cases already.
    if (!hasMistakes && (verdict === "violated" || verdict === "inconclusive")) continue;
    const testCase = suite.testCase().className("node").name(visible(node.name));
    testCase.standardOutput(toStandardOutput([`Predicted: ${summary}`, ...node.mistakes]));
    if (hasMistakes) testCase.error(visible(node.mistakes.join("; ")));
    else if (verdict !== "held") testCase.skipped();
  }
  return `${builder.build()}\n`;
}
