import { groupBy } from "../../util/group-by.ts";
import type { AuditResult, FormulaComparison, Move } from "./audit-result.ts";

const MOST_MOVES = 10;

export function compareFormulas({
  formulas: [against = "", ...others],
  nodes,
  findings,
  unjudged,
}: Omit<AuditResult, "comparisons">): FormulaComparison[] {
  if (others.length === 0) return [];
  const ownerContainers = new Map(
    nodes.flatMap(({ containers }) => containers.map((one) => [one.id, one.ownerContainer])),
  );
  const keyOf = ({ node, container }: { node: string; container: string }): string => `${node} ${container}`;
  // What could not be judged under one formula is neither added nor removed by the other.
  const onlyUnder = (formula: string, other: string): string[] => {
    const notPassed = new Set([...findings, ...unjudged].filter((one) => one.formula === other).map(keyOf));
    return findings
      .filter((one) => one.formula === formula && !notPassed.has(keyOf(one)))
      .map(({ container }) => container);
  };
  return others.map((formula, index) => {
    const moves = nodes.flatMap(({ name, containers, predictions }) => {
      const [before, after] = [0, index + 1].map(
        (at) => new Map(predictions[at]?.killOrder.map((id, place) => [id, place + 1])),
      );
      return containers.flatMap(({ id, isProtected, usageBytes }): Move[] => {
        const [from, to] = [before?.get(id), after?.get(id)];
        return from && to && usageBytes !== null ? [{ node: name, container: id, isProtected, from, to }] : [];
      });
    });
    const largest = (distanceOf: (move: Move) => number): Move[] => {
      const sorted = moves.filter((move) => distanceOf(move) > 0).sort((a, b) => distanceOf(b) - distanceOf(a));
      return [...groupBy(sorted, ({ container }) => ownerContainers.get(container)).values()]
        .slice(0, MOST_MOVES)
        .map(([move]) => move);
    };
    return {
      formula,
      against,
      added: onlyUnder(formula, against),
      removed: onlyUnder(against, formula),
      earlier: largest(({ from, to }) => from - to),
      later: largest(({ from, to }) => to - from),
      earlierCount: moves.filter(({ from, to }) => to < from).length,
      laterCount: moves.filter(({ from, to }) => to > from).length,
    };
  });
}
