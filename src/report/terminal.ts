import type { CellResult, RunResult } from "../verdict/result.ts";
import { describeKills, renderCell } from "./cell-section.ts";
import { formatTable, type Paint } from "./text.ts";

export function renderRun({ directory, results }: RunResult, paint: Paint): string {
  const sections = results.map((result) => renderCell(result, paint));
  if (results.length > 1) sections.push(renderSummary(results, paint));
  const nodes = results
    .flatMap(({ trials }) => trials)
    .map(
      ({ node }) =>
        `Node: capacity ${node.capacityBytes / 1024}Ki, Linux ${node.kernel}, kubelet ${node.kubelet}, ${node.runtime}, ${node.platform}`,
    );
  const scope =
    nodes.length > 0 ? ["The contest was among the listed processes: all else on the node was protected."] : [];
  sections.push([...new Set(nodes), ...scope, `Evidence: ${directory}`].map((line) => paint(line, "dim")));
  return `\n${sections.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

function renderSummary(results: CellResult[], paint: Paint): string[] {
  const [title = "", ...lines] = formatTable(
    ["workload", "formula", "method", "verdict", "first victim"].map((name) => ({ title: name })),
    results.map(({ workload, formula, method, verdict, kills }) => [
      workload,
      formula,
      method ?? "",
      verdict,
      describeKills(kills),
    ]),
  );
  return [paint(title, "dim"), ...lines];
}
