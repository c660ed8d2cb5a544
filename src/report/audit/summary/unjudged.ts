import type { AuditResult, Unjudged } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { groupDigits } from "../../text.ts";
import { asIs, count, listNames, putFirst } from "./names.ts";

export type UnjudgedGroup = [Unjudged, ...Unjudged[]];

const CAUSES: Record<Unjudged["cause"], string> = {
  usage: "Unknown usage",
  processes: "Unknown process counts",
  resize: "Resized with no restart",
  volume: "Memory-backed volumes",
  "process-sizes": "Unknown process sizes",
  resident: "Unknown share of page cache",
  "working-set": "Unknown working sets",
  total: "Unknown OOM total",
  priority: "Unknown priority",
  tie: "Too close to call",
  input: "Mistakes in the input",
};

/** Those of the first formula. Those that had a verdict in the baseline come first. */
export function decidingUnjudged({ unjudged, formulas }: AuditResult): Unjudged[] {
  return putFirst(
    unjudged.filter(({ formula }) => formula === formulas[0]),
    ({ isLost }) => isLost,
  );
}

export function byCause(unjudged: readonly Unjudged[]): UnjudgedGroup[] {
  return [...groupBy(unjudged, ({ cause }) => cause).values()];
}

export function describeCause(group: UnjudgedGroup): string {
  const nodes = new Set(group.map(({ node }) => node));
  const lost = group.filter(({ isLost }) => isLost).length;
  const lostNote = lost > 0 ? `, ${groupDigits(lost)} with a verdict in the baseline` : "";
  return `${CAUSES[group[0].cause]}: ${count(group.length, "container")} on ${count(nodes.size, "node")}${lostNote}`;
}

/** Each distinct reason, after the containers that it holds for. */
export function listReasons(unjudged: readonly Unjudged[], mostNames: number, quote = asIs): string[] {
  return [...groupBy(unjudged, ({ reason }) => reason)].map(([reason, group]) => {
    const names = group.map(({ ownerContainer }) => ownerContainer);
    const nodes = group.map(({ node }) => node);
    return `${listNames(names, mostNames, quote)}, on ${listNames(nodes, mostNames, quote)}: ${quote(reason)}`;
  });
}

/** Each distinct mistake, after the nodes that have it. */
export function listMistakes({ nodes }: AuditResult, mostNames: number, quote = asIs): string[] {
  const mistakes = nodes.flatMap(({ name, mistakes }) => mistakes.map((mistake) => ({ name, mistake })));
  return [...groupBy(mistakes, ({ mistake }) => mistake)].map(([mistake, group]) => {
    const names = group.map(({ name }) => name);
    return `${listNames(names, mostNames, quote)}: ${quote(mistake)}`;
  });
}
