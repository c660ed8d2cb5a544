import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { VERSION } from "../../host/version.ts";
import { visible } from "../../util/text.ts";
import { newJunitBuilder, toStandardOutput } from "../junit.ts";
import { listGateCases } from "./summary/gate.ts";
import { describeNode, verdictOf } from "./summary/nodes.ts";

export function renderAuditJunit(result: AuditResult): string {
  const builder = newJunitBuilder();
  const suite = builder.testSuite().name("oomlab audit");
  suite.property("oomlabVersion", VERSION).property("formula", visible(result.formulas[0] ?? ""));
  for (const { ownerContainer, outcome, lines } of listGateCases(result)) {
    const testCase = suite.testCase().className("container").name(visible(ownerContainer));
    const shown = lines.map(visible);
    testCase.standardOutput(toStandardOutput(lines));
    if (outcome === "failure") testCase.failure(shown[0]);
    else if (outcome === "error") testCase.error(shown.at(-1));
    else testCase.skipped();
  }
  for (const node of result.nodes) {
    const verdict = verdictOf(node);
    const hasMistakes = node.mistakes.length > 0;
    // Its containers have cases of their own.
    if (!hasMistakes && (verdict === "violated" || verdict === "inconclusive")) continue;
    const testCase = suite.testCase().className("node").name(visible(node.name));
    testCase.standardOutput(toStandardOutput([`Predicted: ${describeNode(node)}`, ...node.mistakes]));
    if (hasMistakes) testCase.error(visible(node.mistakes.join("; ")));
    else if (verdict !== "held") testCase.skipped();
  }
  return `${builder.build()}\n`;
}
