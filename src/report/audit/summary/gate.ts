import type { AuditResult, Location } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { byOwnerContainer, decidingFindings, describeObservation, explainFindings, triedFindings } from "./findings.ts";
import { listNames } from "./names.ts";
import { decidingUnjudged, type UnjudgedGroup } from "./unjudged.ts";

const MOST_NAMES = 5;

/** One container of an owner that is at risk or could not be judged, on any node, under the first formula. */
export interface GateCase {
  ownerContainer: string;
  isAtRisk: boolean;
  /** With a baseline, only a new finding or a kernel's disagreement is a failure, and only a lost verdict an error. */
  outcome: "failure" | "error" | "known";
  /** Whether a baseline has it in the same state. */
  isUnchanged: boolean;
  location: Location | null;
  lines: string[];
}

export function listGateCases(result: AuditResult): GateCase[] {
  const unjudged = groupBy(decidingUnjudged(result), ({ ownerContainer }) => ownerContainer);
  const outcomeOf = (group?: UnjudgedGroup): GateCase["outcome"] =>
    group && (!result.baseline || group[0].isLost) ? "error" : "known";
  const atRisk = byOwnerContainer(decidingFindings(result)).map((findings): GateCase => {
    const [{ ownerContainer, ownerKind, owner, isNew, location }] = findings;
    const elsewhere = unjudged.get(ownerContainer);
    const isKnown = result.baseline !== undefined && !isNew;
    const isContradicted = findings.some(({ confirmed }) => confirmed === false);
    const [risk, ...rest] = explainFindings(findings, MOST_NAMES);
    return {
      ownerContainer,
      isAtRisk: true,
      outcome: isKnown && !isContradicted ? outcomeOf(elsewhere) : "failure",
      isUnchanged: isKnown && outcomeOf(elsewhere) === "known",
      location,
      lines: [
        `Predicted for ${ownerKind} ${owner}: ${risk}`,
        ...rest,
        ...triedFindings({ findings }).map((finding) => `Observed: ${describeObservation(finding)}`),
        ...(elsewhere ? [describeUnjudged(elsewhere)] : []),
      ],
    };
  });
  for (const { ownerContainer } of atRisk) unjudged.delete(ownerContainer);
  const others = [...unjudged].map(
    ([ownerContainer, group]): GateCase => ({
      ownerContainer,
      isAtRisk: false,
      outcome: outcomeOf(group),
      isUnchanged: outcomeOf(group) === "known",
      location: group[0].location,
      lines: [describeUnjudged(group)],
    }),
  );
  return [...atRisk, ...others];
}

function describeUnjudged(group: UnjudgedGroup): string {
  const [{ ownerContainer, reason }] = group;
  const nodes = group.map(({ node }) => node);
  return `${ownerContainer} could not be judged on ${listNames(nodes, MOST_NAMES)}: ${reason}`;
}
