import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { formatTable, groupDigits, type Style, VERDICT_STYLES } from "../text.ts";
import { describeComparison, listChanges } from "./summary/comparison.ts";
import {
  baselineLabel,
  byOwnerContainer,
  describeFixes,
  describeObservation,
  describeOtherFixes,
  describeOwner,
  describeRisk,
  describeRunawayLimit,
  describeSplit,
  type Findings,
  triedFindings,
} from "./summary/findings.ts";
import { count, listNames } from "./summary/names.ts";
import { describeNode, describeOtherNodes, NODE_COLUMNS, nodeFigures, verdictOf, worstFirst } from "./summary/nodes.ts";
import {
  describeAudit,
  describeBaseline,
  describeExemptRunaways,
  describeOutcome,
  overallVerdict,
} from "./summary/overview.ts";
import { byCause, decidingUnjudged, describeCause, listMistakes, listReasons } from "./summary/unjudged.ts";

export interface Line {
  text: string;
  indent?: number;
  styles?: Style[];
  /** Not to be wrapped: a table's row, or something to paste. */
  isVerbatim?: boolean;
}

/** How many of a list to show: that many on one screen, and all with `--full`. */
export type Most = (onOneScreen: number) => number;

const MOST_NODES = 8;

export function headLines(result: AuditResult): Line[] {
  return [
    { text: describeOutcome(result), styles: ["bold", VERDICT_STYLES[overallVerdict(result)]] },
    ...describeBaseline(result).map((text): Line => ({ text, styles: ["bold"] })),
    { text: `${describeAudit(result)} Protected: ${result.protects}.` },
  ];
}

export function nodeLines(result: AuditResult, width: number, most: Most): Line[] {
  const nodes = worstFirst(result.nodes);
  const shown = nodes.slice(0, most(nodes.length > MOST_NODES ? MOST_NODES - 3 : MOST_NODES));
  const columns = NODE_COLUMNS.map((title, index) => ({
    title,
    alignRight: index > 0 && index < NODE_COLUMNS.length - 1,
  }));
  const rows = shown.map((node) => [node.name, ...nodeFigures(node), describeNode(node)]);
  // Where the width is short, the figures give way from the right, so that names and verdicts stay whole.
  const tables = [5, 3, 2, 1].map((kept) => {
    const keep = (_: unknown, index: number): boolean => index < kept || index === columns.length - 1;
    return formatTable(
      columns.filter(keep),
      rows.map((row) => row.filter(keep)),
    );
  });
  const fitting = tables.find((lines) => lines.every(({ length }) => length <= width));
  const lines = (fitting ?? ["", ...shown.map((node) => `${node.name}: ${describeNode(node)}`)]).map(
    (text, index): Line => {
      const node = shown[index - 1];
      return { text, styles: [node ? VERDICT_STYLES[verdictOf(node)] : "dim"], isVerbatim: fitting !== undefined };
    },
  );
  const rest = nodes.slice(shown.length);
  return [
    ...lines.filter(({ text }) => text),
    ...(rest.length > 0 ? [{ text: `… and ${describeOtherNodes(rest)}` }] : []),
  ];
}

export function ownerLines(findings: Findings, most: Most): Line[] {
  const containers = byOwnerContainer(findings);
  const shown = containers.slice(0, most(1));
  const others = containers.slice(shown.length).map(([{ ownerContainer }]) => ownerContainer);
  const alternatives = [
    ...describeOtherFixes(findings).slice(0, most(0)),
    ...shown.flatMap((group) => describeRunawayLimit(group)),
  ];
  return [
    { text: `✗ ${`${baselineLabel(findings[0])} ${describeOwner(findings)}`.trim()}`, styles: ["bold", "red"] },
    ...shown.flatMap((group) => [detail(describeRisk(group, most(1))), detail(describeSplit(group), "dim")]),
    ...(others.length > 0 ? [detail(`Also at risk: ${listNames(others, 2)}`)] : []),
    ...details(describeFixes(findings, most(1)), most(2), "bold"),
    ...alternatives.map((text) => detail(text, "dim")),
  ];
}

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
  const causes = byCause(decidingUnjudged(result)).flatMap((group): Line[] => {
    const reasons = listReasons(group, most(1));
    const shown = reasons.slice(0, most(1));
    return [
      {
        text: `? Not judged. ${describeCause(group)}${shown.length < reasons.length ? ", such as" : ""}`,
        styles: ["bold", "yellow"],
      },
      ...shown.map((text) => detail(text)),
    ];
  });
  return [
    ...causes,
    ...titled(
      "? Not judged. Nodes with mistakes in the input",
      details(listMistakes(result, most(1)), most(2)),
      "yellow",
    ),
    ...describeExemptRunaways(result, most(1)).map((text): Line => ({ text, styles: ["dim"] })),
  ];
}

export function comparisonLines(result: AuditResult, most: Most): Line[] {
  return result.comparisons.flatMap((comparison): Line[] => [
    { text: describeComparison(comparison, result), styles: ["bold"] },
    ...listChanges(comparison).flatMap(([label, items]) =>
      items.length <= most(1)
        ? items.map((item) => detail(`${label}: ${item}`))
        : [detail(`${label}: ${listNames(items, 1)}`)],
    ),
  ]);
}

export function writtenLines({ patches }: AuditResult, most: Most): Line[] {
  if (!patches) return [];
  if (patches.length === 0) return [{ text: "Wrote no patch: no finding has a fix." }];
  const commands = patches.map(({ command }) => ({ ...detail(command), isVerbatim: true }));
  return titled(`Wrote a patch for ${count(patches.length, "owner")}. To apply:`, cut(commands, most(2)));
}

function titled(text: string, lines: readonly Line[], ...styles: Style[]): Line[] {
  return lines.length > 0 ? [{ text, styles: ["bold", ...styles] }, ...lines] : [];
}

function detail(text: string, ...styles: Style[]): Line {
  return { text, styles, indent: 2 };
}

function details(texts: readonly string[], limit: number, ...styles: Style[]): Line[] {
  return cut(
    texts.map((text) => detail(text, ...styles)),
    limit,
  );
}

function cut(lines: Line[], limit: number): Line[] {
  if (lines.length <= limit) return lines;
  return [...lines.slice(0, limit), detail(`… and ${groupDigits(lines.length - limit)} more, with --full`)];
}
