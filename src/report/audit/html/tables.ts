// The tables that leave nothing out: every finding, workload and node, and each node's containers.

import type { AuditedContainer, AuditedNode, AuditResult } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { formatBytes } from "../../../util/quantity.ts";
import { quote, type Section, type Table, type Text, words } from "../../document/document.ts";
import type { Column } from "../../text.ts";
import { type NodeState, nodesTable, UNKNOWN } from "../nodes.ts";
import { tally } from "../outline.ts";
import { entryAnchor, findingAnchor, nodeLink } from "./links.ts";

type Status = AuditResult["protected"][number]["status"] | "regression";

/** One container on one node. `under` has an entry for each formula, which is empty if the container is not ranked. */
export interface Placed {
  id: string;
  node: string;
  /** Absent for a daemon of the node. */
  container: AuditedContainer | undefined;
  under: { place?: number; oomScoreAdj?: number; status?: Status }[];
}

/** The worst first. */
const STATUSES = {
  "at-risk": { mark: "✗", label: "at risk", tone: "violated" },
  regression: { mark: "✗", label: "regression", tone: "violated" },
  "not-judged": { mark: "?", label: "not judged", tone: "inconclusive" },
  passed: { mark: "✓", label: "passed", tone: undefined },
} as const;
const WORST_FIRST = Object.keys(STATUSES) as Status[];

const numeric = (title: string): Column => ({ title, alignRight: true });

/** By node, in the kill order of the first formula. */
export function placeContainers(result: AuditResult): Map<AuditedNode, Placed[]> {
  const { nodes, formulas, protected: judged, regressions } = result;
  const regressed = new Set<string | undefined>(regressions.map(({ ownerContainer }) => ownerContainer));
  const statuses = new Map(judged.map((one) => [`${one.formula}\n${one.node}\n${one.container}`, one.status]));
  return new Map(
    nodes.map((node) => {
      const containers = new Map(node.containers.map((one) => [one.id, one]));
      const indexes = node.predictions.map(({ killOrder }) => new Map(killOrder.map((id, index) => [id, index])));
      const placed = [...new Set([...(indexes[0]?.keys() ?? []), ...containers.keys()])].map((id) => {
        const under = formulas.map((formula, at) => {
          const [index, own] = [indexes[at]?.get(id), statuses.get(`${formula}\n${node.name}\n${id}`)];
          const isRegressed = at === 0 && own !== "at-risk" && regressed.has(containers.get(id)?.ownerContainer);
          const status: Status | undefined = isRegressed ? "regression" : own;
          if (index === undefined) return { status };
          return { status, place: index + 1, oomScoreAdj: node.predictions[at]?.oomScoreAdjs[index] };
        });
        return { id, node: node.name, container: containers.get(id), under };
      });
      return [node, placed];
    }),
  );
}

/** A pass has no mark here, so that the other two stand out. */
function markPlace(place: number | undefined, status: Status | undefined): string {
  return `${status && status !== "passed" ? `${STATUSES[status].mark} ` : ""}${place ?? ""}`;
}

export function containersTable(placed: readonly Placed[], formulas: readonly string[]): Table {
  return {
    columns: [
      { title: "container" },
      { title: "result" },
      ...["request", "usage"].map(numeric),
      ...formulas.flatMap((formula) => [numeric(`${formula}\nplace`), numeric(`${formula}\nadj`)]),
    ],
    rows: placed.map(({ id, container, under }) => {
      const status = under[0]?.status && STATUSES[under[0].status];
      const cells = [
        quote(id),
        status && `${status.mark} ${status.label}`,
        container && formatBytes(container.requestBytes),
        container && (container.usageBytes === null ? UNKNOWN : formatBytes(container.usageBytes)),
        ...under.flatMap((one) => [markPlace(one.place, one.status), one.oomScoreAdj]),
      ];
      return { cells, tone: status?.tone };
    }),
  };
}

/** `anchors` are those of the entries that the page has room for. */
export function workloadsSection(all: readonly Placed[], result: AuditResult, anchors: ReadonlySet<string>): Section {
  const { formulas, findings } = result;
  const entries = groupBy(
    findings.filter(({ formula }) => formula === formulas[0]),
    ({ ownerContainer }) => ownerContainer,
  );
  const byOwner = groupBy(all, ({ container }) => container?.ownerContainer);
  const rows = [...byOwner].flatMap(([name, replicas]) => {
    if (name === undefined) return [];
    const amount = (status: Status, at = 0): number =>
      replicas.filter(({ under }) => under[at]?.status === status).length;
    const worstUnder = (at: number): Status | undefined => WORST_FIRST.find((status) => amount(status, at) > 0);
    const placeOf = ({ under }: Placed, at: number): number => under[at]?.place ?? Infinity;
    const firstUnder = (at: number): Placed => replicas.reduce((a, b) => (placeOf(b, at) < placeOf(a, at) ? b : a));
    const [status, finding] = [worstUnder(0), entries.get(name)?.[0]];
    const counts = tally(Object.fromEntries(WORST_FIRST.map((one) => [STATUSES[one].label, amount(one)])));
    const anchor = finding && (anchors.has(entryAnchor(finding)) ? entryAnchor(finding) : findingAnchor(finding));
    const cells: Text[] = [
      quote(name),
      status && { text: `${STATUSES[status].mark} ${counts}`, href: anchor && `#${anchor}` },
      replicas.length,
      ...formulas.map((_, at) => markPlace(firstUnder(at).under[at]?.place, worstUnder(at))),
      nodeLink(firstUnder(0).node),
    ];
    const rank = status ? WORST_FIRST.indexOf(status) : WORST_FIRST.length;
    return { cells, tone: status && STATUSES[status].tone, rank, name };
  });
  const columns = [
    { title: "namespace/workload/container" },
    { title: "result" },
    numeric("pods"),
    ...formulas.map((formula) => numeric(`${formula}\nearliest place`)),
    { title: `${formulas[0]}\nearliest on` },
  ];
  rows.sort((a, b) => a.rank - b.rank || a.name.localeCompare(b.name));
  return {
    id: "workloads",
    heading: "Workloads",
    note: "Place 1 dies first on its node. Each row has the earliest place of any replica. Only protected containers have a result.",
    blocks: [{ table: { columns, rows } }],
  };
}

export function allNodesSection(states: readonly NodeState[]): Section {
  const { columns, rows } = nodesTable(states, nodeLink);
  const size = (bytes: number | null): string => (bytes === null ? UNKNOWN : formatBytes(bytes));
  const firsts = { node: "whole node", pods: "pods' limit" };
  const table = {
    columns: [...columns, numeric("reserved"), numeric("used\noutside pods"), { title: "would run\nout first" }],
    rows: states.map(({ node }, index) => ({
      ...rows[index],
      cells: [
        ...(rows[index]?.cells ?? []),
        size(node.reservedBytes),
        `${node.systemBytesIsLowerBound ? "≥" : ""}${size(node.systemBytes)}`,
        node.runsOutFirst ? firsts[node.runsOutFirst] : UNKNOWN,
      ],
    })),
  };
  return { id: "nodes", heading: "Nodes", blocks: [{ table }] };
}

export function allFindingsSection({ findings, formulas }: AuditResult, anchors: ReadonlySet<string>): Section {
  const hasSeveral = formulas.length > 1;
  const columns = [
    { title: "container at risk" },
    ...(hasSeveral ? [{ title: "formula" }] : []),
    numeric("its\nadj"),
    { title: "dies before" },
    numeric("whose\nadj is"),
    { title: "node" },
    { title: "links" },
  ];
  const rows = findings.map((one) => {
    const [id, entry] = [findingAnchor(one), entryAnchor(one)];
    const cells = [
      quote(one.container),
      ...(hasSeveral ? [quote(one.formula)] : []),
      one.oomScoreAdj,
      [quote(one.runaway), one.scenario === "shared-burst" && " (shared burst)"],
      one.runawayOomScoreAdj,
      nodeLink(one.node),
      words`${{ text: "#", href: `#${id}` }} ${anchors.has(entry) && { text: "fix", href: `#${entry}` }}`,
    ];
    return { id, cells };
  });
  return {
    id: "all-findings",
    heading: "All findings",
    note: "Predicted. adj is oom_score_adj.",
    blocks: [{ table: { columns, rows } }],
  };
}
