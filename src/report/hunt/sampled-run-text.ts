import { countAgreement, type SampledNodeResult, type SampledRun } from "../../analysis/hunt/full-nodes/sampled-run.ts";
import { groupBy } from "../../util/group-by.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { plural } from "../../util/text.ts";
import { groupDigits, type Paint } from "../text.ts";
import { paragraph, table } from "./layout.ts";

export function renderSampledRun({ directory, cluster, counts, nodes }: SampledRun, paint: Paint): string[] {
  const kinds = groupBy(nodes, ({ untilRunawayDies }) => (untilRunawayDies ? "the runaway's death" : "the first kill"));
  const inconclusive = groupBy(
    nodes.filter(({ confirmed }) => confirmed === null),
    ({ reason }) => reason,
  );
  return [
    paint(
      `Observed on the ${cluster} cluster: the kernel agreed with the model on ${counts.agreed} of ${plural(nodes.length, "full node")}`,
      "bold",
    ),
    ...table(
      ["run until", "nodes", "kills", "agreed", "of them\nby a tie", "disagreed", "inconclusive"],
      [...kinds].map(([name, alike]) => [name, ...formatCounts(alike)]),
      { paint, isFull: true, hasBreakdowns: true },
    ),
    ...nodes
      .filter(({ confirmed }) => confirmed === false)
      .flatMap((node) => paragraph(`Disagreement on ${describe(node)}: ${node.reason}`, paint, "red")),
    ...nodes.flatMap((node) =>
      node.invalidTrials.flatMap(({ reason, kernelLog }) =>
        paragraph(`Invalid trial on ${describe(node)}: ${reason} (${kernelLog})`, paint, "yellow"),
      ),
    ),
    ...[...inconclusive].flatMap(([reason, alike]) =>
      paragraph(`Inconclusive on ${listSome(alike.map(({ workload }) => workload))}: ${reason}`, paint, "yellow"),
    ),
    paint(`The evidence is in ${directory}`),
  ];
}

function formatCounts(results: readonly SampledNodeResult[]): string[] {
  const { nodes, kills, agreed, ties, disagreed, inconclusive } = countAgreement(results);
  return [nodes, kills, agreed, ties, disagreed, inconclusive].map((count) => groupDigits(count));
}

function describe({ workload, nodeMemoryBytes, shape, formula }: SampledNodeResult): string {
  return `${workload} (${formatBytes(nodeMemoryBytes)}, ${shape}, ${formula})`;
}
