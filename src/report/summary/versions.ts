import { type CellKey, caseId, withDefaultNode } from "../../plan/cell-key.ts";
import { describeSoftware } from "../../plan/node-config.ts";
import { groupBy } from "../../util/group-by.ts";
import type { CellResult } from "../../verdict/result.ts";

/** One case under one formula, where kernels or kubelets gave different outcomes. */
export interface VersionDifference {
  /** Without a version. */
  key: CellKey;
  cell: CellResult;
  text: string;
}

export const SAME_ON_ALL_VERSIONS = "No cell differs between the versions that it ran on.";

/** Undefined where no cell ran on more than one version. */
export function findVersionDifferences(results: readonly CellResult[]): VersionDifference[] | undefined {
  const run = results.filter(({ kills }) => Object.keys(kills).length > 0);
  const compared = [...groupBy(run, (cell) => caseId(cell) + cell.formula).values()].filter(({ length }) => length > 1);
  if (compared.length === 0) return undefined;
  return compared.flatMap((cells) => {
    // Chance picks among tied victims, which says nothing about a version.
    const isTied = cells.some(({ trials }) => trials.some(({ predicted }) => predicted.length > 1));
    const outcomeOf = ({ verdict, kills }: CellResult): string =>
      isTied ? verdict : `${verdict}, with ${Object.keys(kills).sort().join(" or ")} first,`;
    const outcomes = [...groupBy(cells, outcomeOf)].map(
      ([outcome, alike]) =>
        `${outcome} on ${alike.map((cell) => describeSoftware(cell) || "the default node").join(", ")}`,
    );
    return outcomes.length > 1
      ? [
          {
            cell: cells[0],
            key: { ...withDefaultNode(cells[0]), cluster: cells[0].cluster },
            text: outcomes.join("; "),
          },
        ]
      : [];
  });
}
