import type { AuditResult, Finding } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { exactQuantity, formatBytes } from "../../../util/quantity.ts";
import { asIs, count, listNames, putFirst } from "./names.ts";

/** The findings of one owner, or of one of its containers. The first speaks for them. */
export type Findings = [Finding, ...Finding[]];

/** Those of the first formula, which alone can fail an audit. The new come first, then the worst. */
export function decidingFindings({ findings, formulas }: AuditResult): Finding[] {
  return putFirst(
    findings.filter(({ formula }) => formula === formulas[0]),
    ({ isNew }) => isNew,
  );
}

export function byOwner(findings: readonly Finding[]): Findings[] {
  return [...groupBy(findings, ({ owner, ownerKind }) => `${ownerKind} ${owner}`).values()];
}

export function byOwnerContainer(findings: readonly Finding[]): Findings[] {
  return [...groupBy(findings, ({ ownerContainer }) => ownerContainer).values()];
}

export function baselineLabel({ isNew }: Finding): string {
  return isNew === undefined ? "" : isNew ? "NEW" : "known";
}

/** A file with no line is a dump, which is no place to edit. */
export function describeOwner([{ ownerKind, owner, priority, location }]: Findings, quote = asIs): string {
  const place = location?.line ? `, ${quote(`${location.file}:${location.line}`)}` : "";
  return `${quote(`${ownerKind} ${owner}`)} (priority ${priority}${place})`;
}

/** Of one container of an owner. The figures and the runaway are those of its first finding, so it names that node. */
export function describeRisk(findings: Findings, mostNames: number, quote = asIs): string {
  const [{ ownerContainer, node, runaway, usageBytes, requestBytes, marginBytes }] = findings;
  const runaways = new Set(findings.flatMap((one) => [one.runaway, ...one.otherRunaways]));
  runaways.delete(runaway);
  const nodes = findings.map((one) => one.node).filter((name) => name !== node);
  return [
    `${quote(ownerContainer.slice(ownerContainer.lastIndexOf("/") + 1))} (using ${formatBytes(usageBytes ?? 0)} of ${formatBytes(requestBytes)} requested)`,
    `dies before a runaway ${quote(runaway)} on ${quote(node)}, by ${formatBytes(marginBytes)} of badness.`,
    findings.length > 1 &&
      `At risk in ${count(findings.length, "pod")}${nodes.length > 0 ? `, also on ${listNames(nodes, mostNames, quote)}` : ""}.`,
    runaways.size > 0 && `Other runaways: ${listNames([...runaways], mostNames, quote)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeSplit([{ split }]: Findings, quote = asIs): string {
  return `Split: ${quote(split)}`;
}

/** One for each distinct fix. Where they differ, each says whom it is for. */
export function describeFixes(findings: Findings, mostNames: number, quote = asIs): string[] {
  const groups = [...groupBy(findings, ({ fix }) => ("reason" in fix ? fix.reason : fix.summary)).values()];
  return groups.map((group) => {
    const [{ fix }] = group;
    const ids = group.map(({ container }) => container);
    const scope = groups.length > 1 ? ` for ${listNames(ids, mostNames, quote)}` : "";
    if ("reason" in fix) return `No patch${scope}: ${quote(fix.reason)}`;
    return `Fix${scope}: ${quote(fix.summary)} (${describeReserved(fix.reservedBytes)} across ${count(fix.replicas, "replica")})`;
  });
}

function describeReserved(bytes: number): string {
  return `reserves ${bytes > 0 ? formatBytes(bytes) : "nothing"} more`;
}

export function describeOtherFixes([{ fix }]: Findings, quote = asIs): string[] {
  if ("reason" in fix) return [];
  return fix.alternatives.map(
    ({ summary, reservedBytes }) => `Or: ${quote(summary)} (${describeReserved(reservedBytes)})`,
  );
}

export function describeRunawayLimit([{ runaway, runawayLimitBytes, node }]: Findings, quote = asIs): string[] {
  if (runawayLimitBytes === null) return [];
  const limit = exactQuantity(runawayLimitBytes);
  return [`Alternative: limit ${quote(runaway)} to ${limit} (stops only that runaway, on ${quote(node)})`];
}

/** What is predicted for one container of an owner, or for all of them, and what to do about it. */
export function explainFindings(findings: Findings, mostNames: number, quote = asIs): string[] {
  return [
    ...byOwnerContainer(findings).flatMap((group) => [
      describeRisk(group, mostNames, quote),
      describeSplit(group, quote),
    ]),
    ...describeFixes(findings, mostNames, quote),
    ...describeOtherFixes(findings, quote),
    ...describeRunawayLimit(findings, quote),
  ];
}

/** Those that were tried on a real kernel, under any formula. Those that it contradicted come first. */
export function triedFindings({ findings }: Pick<AuditResult, "findings">): Finding[] {
  return putFirst(
    findings.filter(({ confirmed, observation }) => confirmed !== null || observation !== undefined),
    ({ confirmed }) => confirmed === false,
  );
}

export function describeObservation(
  { confirmed, container, node, formula, observation }: Finding,
  quote = asIs,
): string {
  const label = confirmed ? "✓ Confirmed" : confirmed === null ? "? Inconclusive" : "✗ THE KERNEL DISAGREED";
  return `${label}: ${quote(container)} of ${quote(node)}, under ${quote(formula)}${observation ? `: ${quote(observation)}` : ""}`;
}
