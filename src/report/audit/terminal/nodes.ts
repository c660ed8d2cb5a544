import type { AuditedNode, AuditResult } from "../../../analysis/audit/audit-result.ts";
import { formatTable, VERDICT_STYLES } from "../../text.ts";
import {
  describeNode,
  describeOtherNodes,
  NODE_COLUMNS,
  nodeFigures,
  verdictOf,
  worstFirst,
} from "../summary/nodes.ts";
import type { Line, Most } from "./line.ts";

const MOST_LINES = { withFindings: 7, otherwise: 14 };
const STATE_COLUMN = NODE_COLUMNS.length - 1;

export function nodeLines({ nodes, findings }: AuditResult, width: number, most: Most): Line[] {
  const sorted = worstFirst(nodes);
  const mostLines = most(findings.length > 0 ? MOST_LINES.withFindings : MOST_LINES.otherwise);
  if (sorted.length <= mostLines) return tableLines(sorted, width);
  const rest = sorted.splice(mostLines - 2);
  return [...tableLines(sorted, width), { text: `… and ${describeOtherNodes(rest)}` }];
}

/** Where the width is short, the figures give way from the right, so that names and verdicts stay whole. */
function tableLines(nodes: readonly AuditedNode[], width: number): Line[] {
  const columns = NODE_COLUMNS.map((title, index) => ({ title, alignRight: index > 0 && index < STATE_COLUMN }));
  const rows = nodes.map((node) => [node.name, ...nodeFigures(node), describeNode(node)]);
  const styles = nodes.map((node) => [VERDICT_STYLES[verdictOf(node)]]);
  for (let kept = STATE_COLUMN; kept > 0; kept--) {
    const isKept = (_: unknown, index: number): boolean => index < kept || index === STATE_COLUMN;
    const lines = formatTable(
      columns.filter(isKept),
      rows.map((row) => row.filter(isKept)),
    );
    if (lines.every(({ length }) => length <= width))
      return lines.map((text, index) => ({ text, styles: styles[index - 1] ?? ["dim"], isVerbatim: true }));
  }
  return nodes.map((node, index) => ({ text: `${node.name}: ${describeNode(node)}`, styles: styles[index] }));
}
