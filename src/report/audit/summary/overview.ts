import type { AuditResult } from "../../../analysis/audit/audit-result.ts";
import { sum } from "../../../util/numbers.ts";
import type { Verdict } from "../../../verdict/result.ts";
import { VERDICT_MARKS } from "../../summary/cell-facts.ts";
import { groupDigits } from "../../text.ts";
import { decidingFindings } from "./findings.ts";
import { asIs, count, listNames } from "./names.ts";
import { describeCounts, totalCounts, verdictOf, worstFirst } from "./nodes.ts";
import { decidingUnjudged } from "./unjudged.ts";

export const TITLE = "Which protected containers die before a runaway";

export const AT_RISK_MEANING =
  "A runaway is a container that grows until its node is full. A protected container is at risk if, while within its memory request, the kernel would kill it before some runaway on its node. One above its request is not judged by this rule.";

export function describeAudit({ source, nodes, formulas }: AuditResult, quote = asIs): string {
  const size = `${count(nodes.length, "node")}, ${count(sum(nodes.map(({ pods }) => pods)), "pod")}`;
  return `A prediction under ${quote(formulas[0] ?? "")} for ${quote(source)} (${size}).`;
}

/** That of the worst node. */
export function overallVerdict({ nodes }: AuditResult): Verdict {
  const [worst] = worstFirst(nodes);
  return worst ? verdictOf(worst) : "skipped";
}

export function describeOutcome(result: AuditResult): string {
  const { nodes, formulas } = result;
  const judged = nodes.filter(({ predictions }) => predictions.length > 0);
  const counts = totalCounts(judged, formulas[0]);
  const isEmpty = sum(Object.values(counts)) === 0;
  return [
    VERDICT_MARKS[overallVerdict(result)],
    judged.length < nodes.length && `${count(nodes.length - judged.length, "node")} could not be judged.`,
    isEmpty ? "No protected container was judged." : `Protected containers: ${describeCounts(counts)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeBaseline(result: AuditResult, quote = asIs): string[] {
  if (!result.baseline) return [];
  const { file, resolved, isUpdated } = result.baseline;
  const findings = decidingFindings(result);
  const added = findings.filter(({ isNew }) => isNew).length;
  const lost = decidingUnjudged(result).filter(({ isLost }) => isLost).length;
  const tally = `${count(added, "new finding")}, ${groupDigits(findings.length - added)} known, ${groupDigits(resolved)} resolved, ${count(lost, "lost verdict")}`;
  return [`Baseline ${quote(file)}: ${tally}.${isUpdated ? " It is now updated." : ""}`];
}

export function describeExemptRunaways({ nodes }: AuditResult, mostNames: number, quote = asIs): string[] {
  const ids = nodes.flatMap(({ predictions }) => predictions[0]?.exemptRunaways ?? []);
  if (ids.length === 0) return [];
  const names = mostNames > 0 ? `: ${listNames(ids, mostNames, quote)}` : "";
  return [`No finding: a leak at adj -997 (${count(ids.length, "container")}) kills Burstable pods first${names}.`];
}
