import type { AuditedNode, NodePrediction } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { sum } from "../../../util/numbers.ts";
import { formatBytes } from "../../../util/quantity.ts";
import type { Verdict } from "../../../verdict/result.ts";
import { VERDICT_MARKS } from "../../summary/cell-facts.ts";
import { groupDigits } from "../../text.ts";
import { count } from "./names.ts";

export type Counts = NodePrediction["counts"];

/** The worst first. */
const NODE_STATES: Record<Verdict, string> = {
  violated: "with a container at risk",
  inconclusive: "not fully judged",
  held: "passed",
  skipped: "with nothing to judge",
};
const WORST_FIRST = Object.keys(NODE_STATES);

export const UNKNOWN = "?";

export const NODE_COLUMNS = ["node", "memory", "pods", "requested", "used", "protected containers"];

/** Under the first formula. A node passes only if some container did, and none is in doubt. */
export function verdictOf({ predictions: [prediction], mistakes }: AuditedNode): Verdict {
  if (!prediction) return mistakes.length > 0 ? "inconclusive" : "skipped";
  const { atRisk, unjudged, passed } = prediction.counts;
  if (atRisk > 0) return "violated";
  if (unjudged > 0) return "inconclusive";
  return passed > 0 ? "held" : "skipped";
}

export function worstFirst(nodes: readonly AuditedNode[]): AuditedNode[] {
  const rank = (node: AuditedNode): number => WORST_FIRST.indexOf(verdictOf(node));
  const atRisk = (node: AuditedNode): number => node.predictions[0]?.counts.atRisk ?? 0;
  return nodes.toSorted((a, b) => rank(a) - rank(b) || atRisk(b) - atRisk(a));
}

export function totalCounts(nodes: readonly AuditedNode[], formula: string | undefined): Counts {
  const predictions = nodes.flatMap((node) => node.predictions.filter((one) => one.formula === formula));
  const total = (key: keyof Counts): number => sum(predictions.map(({ counts }) => counts[key]));
  return {
    atRisk: total("atRisk"),
    unjudged: total("unjudged"),
    passed: total("passed"),
  };
}

export function describeCounts({ atRisk, unjudged, passed }: Counts): string {
  const parts = Object.entries({ "at risk": atRisk, "not judged": unjudged, passed })
    .filter(([, amount]) => amount > 0)
    .map(([label, amount]) => `${groupDigits(amount)} ${label}`);
  return parts.join(", ") || "none protected";
}

export function describeNode(node: AuditedNode): string {
  const counts = node.predictions[0]?.counts;
  return `${VERDICT_MARKS[verdictOf(node)]} ${counts ? describeCounts(counts) : node.mistakes.length > 0 ? "not judged: mistakes in the input" : "no pods"}`;
}

/** As in "3 with a container at risk, 9 passed". */
export function tallyNodes(nodes: readonly AuditedNode[]): string {
  return [...groupBy(worstFirst(nodes), verdictOf)]
    .map(([verdict, { length }]) => `${groupDigits(length)} ${NODE_STATES[verdict]}`)
    .join(", ");
}

export function describeOtherNodes(nodes: readonly AuditedNode[]): string {
  return `${count(nodes.length, "more node")}: ${tallyNodes(nodes)}`;
}

/** The cells between the name and the state in `NODE_COLUMNS`. */
export function nodeFigures(node: AuditedNode): [memory: string, pods: string, requested: string, used: string] {
  const { capacityBytes, containers, pods, requestedBytes, usedBytes } = node;
  const share = (bytes: number): string =>
    capacityBytes ? `${Math.round((100 * bytes) / capacityBytes)}%` : formatBytes(bytes);
  const known = containers.filter(({ usageBytes }) => usageBytes !== null).length;
  const used = known === 0 ? UNKNOWN : `${known < containers.length ? "≥" : ""}${share(usedBytes)}`;
  return [
    capacityBytes === null ? UNKNOWN : formatBytes(capacityBytes),
    groupDigits(pods),
    share(requestedBytes),
    used,
  ];
}
