import type {
  AuditedContainer,
  AuditedNode,
  Finding,
  NodePrediction,
  Unjudged,
} from "../../../analysis/audit/audit-result.ts";

export interface Row {
  /** In the kill order, from 1. */
  place: number;
  container: AuditedContainer;
  oomScoreAdj: number;
  badnessBytes: number;
  style: "violated" | "inconclusive" | "runaway" | "";
  tags: string[];
}

/** What was found on one node under one formula. */
export interface Found {
  findings: readonly Finding[];
  unjudged: readonly Unjudged[];
}

const FIRST_VICTIMS = 3;

/** At most `most` rows, in kill order: the first victims, those at risk with their runaways, other protected ones, and then the next to die. */
export function chooseRows(
  node: AuditedNode,
  prediction: NodePrediction,
  { findings, unjudged }: Found,
  most: number,
): Row[] {
  const { killOrder, oomScoreAdjs, badnessBytes } = prediction;
  const containers = new Map(node.containers.map((container) => [container.id, container]));
  const atRisk = new Set(findings.map(({ container }) => container));
  const inDoubt = new Set(unjudged.map(({ container }) => container));
  const runaways = new Set(prediction.runaways);
  const wanted = new Set([
    ...killOrder.slice(0, FIRST_VICTIMS),
    ...findings.flatMap(({ container, runawayContainers }) => [container, runawayContainers[0] ?? container]),
    ...killOrder.filter((id) => inDoubt.has(id)).slice(0, most / 4),
    ...killOrder.filter((id) => containers.get(id)?.isProtected).slice(0, FIRST_VICTIMS),
    ...killOrder,
  ]);
  const chosen = new Set([...wanted].slice(0, most));
  return killOrder.flatMap((id, index): Row[] => {
    const container = containers.get(id);
    if (!container || !chosen.has(id)) return [];
    const isRunaway = runaways.has(id);
    const protection = atRisk.has(id)
      ? "✗ at risk"
      : inDoubt.has(id)
        ? "? not judged"
        : container.isProtected && "◆ protected";
    return [
      {
        place: index + 1,
        container,
        oomScoreAdj: oomScoreAdjs[index] ?? 0,
        badnessBytes: badnessBytes[index] ?? 0,
        style: atRisk.has(id) ? "violated" : inDoubt.has(id) ? "inconclusive" : isRunaway ? "runaway" : "",
        tags: [protection, isRunaway && "▲ can run away"].filter((tag) => tag !== false),
      },
    ];
  });
}
