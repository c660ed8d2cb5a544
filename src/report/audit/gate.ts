// The entries of the JUnit and SARIF reports.

import type { AuditResult, Location, Regression, Unjudged } from "../../analysis/audit/audit-result.ts";
import { groupBy } from "../../util/group-by.ts";
import { flatten, type Item, plain } from "../document/document.ts";
import { FILE, leftOut } from "./outline.ts";
import { describeCause, describeObservation, explainContainer, listProblems, triedFindings } from "./problems.ts";
import { decidingUnjudged, describeRegression, describeUnjudged } from "./sections.ts";

const MOST_PROBLEMS = 3;

/** A regression, or one container of an owner that is at risk or not judged on any node, under the first formula. */
export interface GateCase {
  ownerContainer: string;
  rule: "dies-before-runaway" | "not-judged" | Regression["code"];
  /** With a baseline, a known finding fails only if a real kernel disagreed. A container that is not judged is then an error only if the baseline has a verdict for it. */
  outcome: "failure" | "error" | "known";
  /** Whether a baseline has it in the same state. */
  isUnchanged: boolean;
  location: Location | null;
  /** Only for a regression: its code and its new value. */
  change?: string;
  lines: string[];
}

export function listGateCases(result: AuditResult): GateCase[] {
  const regressions = result.regressions.map(
    (one): GateCase => ({
      ownerContainer: one.ownerContainer,
      rule: one.code,
      outcome: "failure",
      isUnchanged: false,
      location: one.location,
      change: `${one.code} ${one.to}`,
      lines: toLines([describeRegression(one)]),
    }),
  );
  const unjudged = groupBy(decidingUnjudged(result), ({ ownerContainer }) => ownerContainer);
  const outcomeOf = (group?: Unjudged[]): GateCase["outcome"] =>
    group && (!result.baseline || group[0]?.isLost) ? "error" : "known";
  const parts = listProblems(result).flatMap((problem) => {
    const cause = toLines([describeCause(problem, FILE)]);
    return problem.containers.map((findings) => ({ problem, cause, findings }));
  });
  const atRisk = [...groupBy(parts, ({ findings }) => findings[0].ownerContainer)].map(([ownerContainer, own]) => {
    const all = own.flatMap(({ findings }) => findings);
    const elsewhere = unjudged.get(ownerContainer);
    const isKnown = result.baseline !== undefined && !all.some(({ isNew }) => isNew);
    return {
      ownerContainer,
      rule: "dies-before-runaway",
      outcome: isKnown && !all.some(({ confirmed }) => confirmed === false) ? outcomeOf(elsewhere) : "failure",
      isUnchanged: isKnown && outcomeOf(elsewhere) === "known",
      location: own[0].findings[0].location,
      lines: [
        ...own
          .slice(0, MOST_PROBLEMS)
          .flatMap(({ problem, cause, findings }) => [
            ...cause,
            ...toLines([explainContainer(findings, problem, FILE)]),
          ]),
        ...toLines(leftOut(own.length - MOST_PROBLEMS, "problem")),
        ...triedFindings(all).map((finding) => `Observed: ${plain(describeObservation(finding).text)}`),
        ...(elsewhere ? [`Not judged: ${plain(describeUnjudged(elsewhere, FILE))}`] : []),
      ],
    } satisfies GateCase;
  });
  for (const { ownerContainer } of atRisk) unjudged.delete(ownerContainer);
  const others = [...unjudged].map(
    ([ownerContainer, group]): GateCase => ({
      ownerContainer,
      rule: "not-judged",
      outcome: outcomeOf(group),
      isUnchanged: outcomeOf(group) === "known",
      location: group[0].location,
      lines: [`Not judged: ${plain(describeUnjudged(group, FILE))}`],
    }),
  );
  return [...regressions, ...atRisk, ...others];
}

function toLines(items: readonly Item[]): string[] {
  return flatten(items).map(([{ text }, depth]) => "  ".repeat(depth) + plain(text));
}
