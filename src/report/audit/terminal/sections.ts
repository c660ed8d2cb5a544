import type { AuditResult } from "../../../analysis/audit/audit-result.ts";
import { groupDigits, type Style, VERDICT_STYLES } from "../../text.ts";
import { describeComparison, listChanges } from "../summary/comparison.ts";
import { describeObservation, triedFindings } from "../summary/findings.ts";
import { count } from "../summary/names.ts";
import {
  describeAudit,
  describeBaseline,
  describeExemptRunaways,
  describeOutcome,
  overallVerdict,
} from "../summary/overview.ts";
import { byCause, decidingUnjudged, describeCause, listMistakes, listReasons } from "../summary/unjudged.ts";
import { cut, detail, type Line, type Most, titled } from "./line.ts";

export function headLines(result: AuditResult): Line[] {
  return [
    { text: describeOutcome(result), styles: ["bold", VERDICT_STYLES[overallVerdict(result)]] },
    ...describeBaseline(result).map((text): Line => ({ text, styles: ["bold"] })),
    { text: `${describeAudit(result)} Protected: ${result.protects}.` },
  ];
}

/** A disagreement is never left out. */
export function observationLines(result: AuditResult, most: Most): Line[] {
  const tried = triedFindings(result);
  const lines = tried.map((finding) => {
    const styles: Style[] = finding.confirmed === false ? ["bold", "red"] : [finding.confirmed ? "green" : "yellow"];
    return detail(describeObservation(finding), ...styles);
  });
  const contradicted = tried.filter(({ confirmed }) => confirmed === false).length;
  return titled("Observed on a real kernel", [
    ...cut(lines, most(Math.max(3, contradicted))),
    ...(result.run ? [{ ...detail(`Evidence: ${result.run.directory}`), isVerbatim: true }] : []),
  ]);
}

export function unjudgedLines(result: AuditResult, most: Most): Line[] {
  const causes = byCause(decidingUnjudged(result)).flatMap((group) => {
    const reasons = listReasons(group, most(1));
    const shown = reasons.slice(0, most(1)).map((text) => detail(text));
    return titled(
      `? Not judged. ${describeCause(group)}${shown.length < reasons.length ? ", such as" : ""}`,
      shown,
      "yellow",
    );
  });
  const mistakes = listMistakes(result, most(1)).map((text) => detail(text));
  return [
    ...causes,
    ...titled("? Not judged. Nodes with mistakes in the input", cut(mistakes, most(2)), "yellow"),
    ...describeExemptRunaways(result, most(0)).map((text): Line => ({ text, styles: ["dim"] })),
  ];
}

export function comparisonLines(result: AuditResult, most: Most): Line[] {
  return result.comparisons.flatMap((comparison): Line[] => [
    { text: describeComparison(comparison, result), styles: ["bold"] },
    ...listChanges(comparison).flatMap(([label, items]) => {
      const shown = items.slice(0, most(1));
      const rest = shown.length < items.length ? ` (+${groupDigits(items.length - shown.length)} more)` : "";
      return shown.map((item) => detail(`${label}: ${item}${rest}`));
    }),
  ]);
}

export function writtenLines({ patches }: AuditResult, most: Most): Line[] {
  if (!patches) return [];
  if (patches.length === 0) return [{ text: "Wrote no patch: no finding has one." }];
  const commands = patches.map(({ command }) => ({ ...detail(command), isVerbatim: true }));
  return titled(`Wrote a patch for ${count(patches.length, "owner")}. To apply:`, cut(commands, most(2)));
}
