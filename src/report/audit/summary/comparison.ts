import type { AuditResult, FormulaComparison, Move } from "../../../analysis/audit/audit-result.ts";
import { groupDigits } from "../../text.ts";
import { asIs, count } from "./names.ts";
import { describeCounts, totalCounts } from "./nodes.ts";

/** With the later formula's own counts, since "adds 0" says nothing of what it could not judge. */
export function describeComparison(comparison: FormulaComparison, { nodes }: AuditResult, quote = asIs): string {
  const { formula, against, added, removed } = comparison;
  const change = `adds ${count(added.length, "finding")} and removes ${groupDigits(removed.length)}`;
  return `${quote(formula)} against ${quote(against)}: ${change} (${describeCounts(totalCounts(nodes, formula))})`;
}

function describeMove({ container, isProtected, node, from, to }: Move, quote = asIs): string {
  return `${quote(container)}${isProtected ? " (protected)" : ""}, place ${from} → ${to} on ${quote(node)}`;
}

/** The lists that are not empty, each with its label. */
export function listChanges(comparison: FormulaComparison, quote = asIs): [label: string, items: string[]][] {
  const { added, removed, earlier, later } = comparison;
  return Object.entries({
    Adds: added.map(quote),
    Removes: removed.map(quote),
    "Dies earlier": earlier.map((move) => describeMove(move, quote)),
    "Dies later": later.map((move) => describeMove(move, quote)),
  }).filter(([, items]) => items.length > 0);
}
