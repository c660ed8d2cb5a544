import { groupDigits } from "../../text.ts";
import {
  baselineLabel,
  byOwnerContainer,
  describeFixes,
  describeOtherFixes,
  describeOwner,
  describeRisk,
  describeRunawayLimit,
  describeSplit,
  type Findings,
} from "../summary/findings.ts";
import { count, listNames } from "../summary/names.ts";
import { cut, detail, type Line, type Most } from "./line.ts";

const MOST_BRIEF_OWNERS = 4;

export function ownerLines(findings: Findings, most: Most): Line[] {
  const containers = byOwnerContainer(findings);
  const shown = containers.slice(0, most(1));
  const others = containers.slice(shown.length).map(([{ ownerContainer }]) => ownerContainer);
  const fixes = describeFixes(findings, most(1)).map((text) => detail(text, "bold"));
  const alternatives = [
    ...describeOtherFixes(findings).slice(0, most(1)),
    ...shown.flatMap((group) => describeRunawayLimit(group)),
  ];
  return [
    { text: `${markOf(findings)} ${describeOwner(findings)}`, styles: ["bold", "red"] },
    ...shown.flatMap((group) => [detail(describeRisk(group, most(1))), detail(describeSplit(group), "dim")]),
    ...(others.length > 0 ? [detail(`Also at risk: ${listNames(others, 2)}`)] : []),
    ...cut(fixes, most(2)),
    ...alternatives.map((text) => detail(text, "dim")),
  ];
}

/** For the owners that the screen has no room to explain. */
export function otherOwnerLines(owners: readonly Findings[]): Line[] {
  if (owners.length === 0) return [];
  const lines = owners.slice(0, MOST_BRIEF_OWNERS).map((findings): Line => {
    const [{ ownerKind, owner }] = findings;
    const patched = findings.filter(({ fix }) => fix.patch).length;
    const tally = `${groupDigits(findings.length)} at risk, ${patched === 0 ? "no patch" : `a patch fixes ${groupDigits(patched)}`}`;
    return { text: `${markOf(findings)} ${ownerKind} ${owner}: ${tally}`, styles: ["red"] };
  });
  const rest = owners.slice(MOST_BRIEF_OWNERS);
  const added = rest.filter(([{ isNew }]) => isNew).length;
  const more = `… and ${count(rest.length, "more owner")}${added > 0 ? `, ${groupDigits(added)} of them NEW` : ""}. `;
  return [...lines, { text: `${rest.length > 0 ? more : ""}--full explains each finding.`, styles: ["dim"] }];
}

function markOf([first]: Findings): string {
  return `✗ ${baselineLabel(first)}`.trim();
}
