// The state of each node, and the tables of protected containers that are closest to being killed.

import type { AuditedContainer, AuditedNode, AuditResult, NodePrediction } from "../../analysis/audit/audit-result.ts";
import { groupBy } from "../../util/group-by.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { Verdict } from "../../verdict/result.ts";
import { type Blocks, quote, type Section, type Table, type Text } from "../document/document.ts";
import { VERDICT_MARKS } from "../summary/cell-facts.ts";
import { type Column, groupDigits } from "../text.ts";
import { count, leftOut, type Most, putFirst, tally } from "./outline.ts";

export type Counts = NodePrediction["counts"];

/** A node's result under the first formula. */
export interface NodeState {
  node: AuditedNode;
  verdict: Verdict;
  /** As in "✗ 2 at risk, 9 passed". */
  summary: string;
}

/** The worst first. */
const NODE_STATES: Record<Verdict, string> = {
  violated: "failed",
  inconclusive: "not fully judged",
  held: "passed",
  skipped: "with nothing to judge",
};
const WORST_FIRST = Object.keys(NODE_STATES);

export const UNKNOWN = "?";

/** A node passes only if a container passed there, and none is in doubt. */
export function verdictOf({ atRisk, unjudged, passed }: Counts, hasRegression: boolean, hasMistake: boolean): Verdict {
  if (atRisk > 0 || hasRegression) return "violated";
  if (unjudged > 0 || hasMistake) return "inconclusive";
  return passed > 0 ? "held" : "skipped";
}

/** The worst first. */
export function rankNodes({ nodes, regressions }: AuditResult): NodeState[] {
  const regressed = new Set(regressions.map(({ ownerContainer }) => ownerContainer));
  const states = nodes.map((node): NodeState => {
    const counts = node.predictions[0]?.counts;
    const hasMistake = node.mistakes.length > 0;
    const hasRegression = node.containers.some(({ ownerContainer }) => regressed.has(ownerContainer));
    const verdict = verdictOf(counts ?? { atRisk: 0, unjudged: 0, passed: 0 }, hasRegression, hasMistake);
    const text = counts ? describeCounts(counts) : hasMistake ? "not judged: mistakes in the input" : "no pods";
    return { node, verdict, summary: `${VERDICT_MARKS[verdict]} ${hasRegression ? "regression; " : ""}${text}` };
  });
  const rank = ({ verdict }: NodeState): number => WORST_FIRST.indexOf(verdict);
  const atRisk = ({ node }: NodeState): number => node.predictions[0]?.counts.atRisk ?? 0;
  return states.sort((a, b) => rank(a) - rank(b) || atRisk(b) - atRisk(a));
}

export function describeCounts({ atRisk, unjudged, passed }: Counts): string {
  return tally({ "at risk": atRisk, "not judged": unjudged, passed }) || "none protected";
}

/** As in "12 more nodes: 3 failed, 9 passed". */
function describeOtherNodes(states: readonly NodeState[]): string {
  const parts = [...groupBy(states, ({ verdict }) => verdict)].map(
    ([verdict, { length }]) => `${groupDigits(length)} ${NODE_STATES[verdict]}`,
  );
  return `${count(states.length, "more node")}: ${parts.join(", ")}`;
}

/** Its memory, its pods, and how much of the memory they request and use. */
function nodeFigures(node: AuditedNode): string[] {
  const { capacityBytes, containers, pods, requestedBytes, usedBytes } = node;
  const share = (bytes: number): string =>
    capacityBytes ? `${Math.round((100 * bytes) / capacityBytes)}%` : formatBytes(bytes);
  const known = containers.filter(({ usageBytes }) => usageBytes !== null).length;
  const used = known === 0 && pods > 0 ? UNKNOWN : `${known < containers.length ? "≥" : ""}${share(usedBytes)}`;
  const memory = capacityBytes === null ? UNKNOWN : formatBytes(capacityBytes);
  return [memory, groupDigits(pods), share(requestedBytes), used];
}

/** Findings need most of a screen, so the tables are shorter beside them. */
function mostRows({ findings }: AuditResult, most: Most): number {
  return most(findings.length > 0 ? 3 : 6, 20);
}

function columns(first: string, figures: string[], last: string): Column[] {
  return [{ title: first }, ...figures.map((title) => ({ title, alignRight: true })), { title: last }];
}

export function nodesTable(states: readonly NodeState[], writeName: (name: string) => Text = quote): Table {
  return {
    columns: columns("node", ["memory", "pods", "requested", "used"], "protected containers"),
    rows: states.map(({ node, verdict, summary }) => ({
      cells: [writeName(node.name), ...nodeFigures(node), summary],
      tone: verdict,
    })),
  };
}

export function nodesSection(result: AuditResult, most: Most): Section | false {
  const states = rankNodes(result);
  const rest = states.splice(mostRows(result, most));
  const blocks: Blocks = [
    { table: nodesTable(states) },
    rest.length > 0 && { paragraph: `… and ${describeOtherNodes(rest)}.`, tone: "muted" },
  ];
  return states.length > 0 && { id: "nodes", heading: "Nodes", blocks };
}

/** In a table that is cut, only the first replica of a container gets a row. */
function containerTable<Row extends { node: AuditedNode; container: AuditedContainer }>(
  all: readonly Row[],
  figures: Record<string, (row: Row) => string>,
  mostRows: number,
): { blocks: Blocks; shown: Row[] } {
  const replicas = [...groupBy(all, ({ container }) => container.ownerContainer).values()];
  const shown = mostRows >= all.length ? [...all] : replicas.slice(0, mostRows).map(([first]) => first);
  const rows = shown.map((row) => ({
    cells: [quote(row.container.id), ...Object.values(figures).map((figure) => figure(row)), quote(row.node.name)],
  }));
  const table = { columns: columns("container", Object.keys(figures), "node"), rows };
  return { blocks: [{ table }, { list: leftOut(all.length - shown.length, "container") }], shown };
}

export function firstVictimsSection(result: AuditResult, most: Most): Section | false {
  const all = result.nodes.flatMap((node) => {
    const { killOrder = [], oomScoreAdjs = [] } = node.predictions[0] ?? {};
    const byId = new Map(node.containers.filter((one) => one.isProtected).map((one) => [one.id, one]));
    return killOrder.flatMap((id, index) => {
      const container = byId.get(id);
      return container
        ? { node, container, place: index + 1, of: killOrder.length, adj: oomScoreAdjs[index] ?? 0 }
        : [];
    });
  });
  // On a node that runs only node-critical pods, one of those is first, which tells the reader nothing.
  const sorted = putFirst(
    all.sort((a, b) => a.place - b.place || b.adj - a.adj),
    ({ adj }) => adj >= 0,
  );
  const { blocks, shown } = containerTable(
    sorted,
    { oom_score_adj: ({ adj }) => String(adj), place: ({ place, of }) => `${place} of ${of}` },
    mostRows(result, most),
  );
  const isAssumed = [...new Set(shown.map(({ node }) => node))].some(({ containers }) =>
    containers.some(({ usageBytes, processes }) => usageBytes === null || processes === null),
  );
  const paragraph = "Where usage or a process count is unknown, this order comes from oom_score_adj and assumed sizes.";
  return (
    all.length > 0 && {
      id: "first-victims",
      heading: "Protected containers that come first in their node's kill order",
      blocks: [
        {
          paragraph:
            "This is the order at today's usage. A container that comes early can still pass, because a runaway rises in the order as it grows.",
          tone: "muted",
        },
        ...blocks,
        isAssumed && { paragraph, tone: "inconclusive" },
      ],
    }
  );
}

export function leastRoomSection(result: AuditResult, most: Most): Section | false {
  const passed = result.protected.filter((one) => one.status === "passed" && one.formula === result.formulas[0]);
  const byNode = groupBy(passed, ({ node }) => node);
  const all = result.nodes.flatMap((node) => {
    const sizes = new Map(byNode.get(node.name)?.map((one) => [one.container, one.safeUpToBytes]));
    return node.containers.flatMap((container) => {
      const { id, usageBytes, processes } = container;
      const safeBytes = sizes.get(id);
      if (!safeBytes || usageBytes === null) return [];
      // A container passes above that size only if its processes are known to share the usage.
      const processBytes = usageBytes > safeBytes ? usageBytes / (processes || 1) : usageBytes;
      return { node, container, usageBytes, safeBytes, share: processBytes / safeBytes };
    });
  });
  const { blocks } = containerTable(
    all.sort((a, b) => b.share - a.share),
    { uses: (row) => formatBytes(row.usageBytes), "safe up to": (row) => formatBytes(row.safeBytes) },
    mostRows(result, most),
  );
  const note = "A container stays safe while its largest process is no larger than the size shown.";
  return all.length > 0 && { id: "least-room", heading: "Passed, but closest to being at risk", note, blocks };
}
