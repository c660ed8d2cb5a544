import { nameCell } from "../plan/cell-key.ts";
import { describeSoftware } from "../plan/node-config.ts";
import { formatBytes } from "../util/quantity.ts";
import type { BaselineChange, LostVerdict } from "../verdict/baseline.ts";
import type { CellResult, RunResult } from "../verdict/result.ts";
import { describeKills, renderCell } from "./cell-section.ts";
import {
  describeChange,
  describeMissingKubelet,
  describeNode,
  describeUnsupported,
  listScopeNotes,
  UNCHANGED_NOTE,
} from "./summary/overview.ts";
import { findVersionDifferences, SAME_ON_ALL_VERSIONS, type VersionDifference } from "./summary/versions.ts";
import { formatTable, type Paint } from "./text.ts";

type ShownRun = Omit<RunResult, "missingShards"> & {
  missingShards?: string[];
  changes?: BaselineChange[];
  lostVerdicts?: LostVerdict[];
};

export function renderRun(
  { directory, results, missingShards = [], changes, lostVerdicts = [] }: ShownRun,
  paint: Paint,
): string {
  const sections = results.map((result) => renderCell(result, paint));
  if (results.length > 1) sections.push(renderSummary(results, paint));
  if (missingShards.length > 0) sections.push([paint(`Missing shards: ${missingShards.join(", ")}`, "bold", "yellow")]);
  const differences = findVersionDifferences(results);
  if (differences) sections.push(renderDifferences(differences, paint));
  if (changes) sections.push(renderChanges(changes, paint));
  if (lostVerdicts.length > 0) sections.push(renderLostVerdicts(lostVerdicts, paint));
  const nodes = results
    .flatMap(({ trials }) => trials.flatMap(({ node }) => node ?? []))
    .map((node) => `Node: capacity ${node.capacityBytes / 1024}Ki, ${describeNode(node)}`);
  const scope = listScopeNotes(results);
  sections.push(
    [...new Set(nodes), ...scope, ...describeMissingKubelet(results), `Evidence and report.html: ${directory}`].map(
      (line) => paint(line, "dim"),
    ),
  );
  return `\n${sections.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

function renderSummary(results: CellResult[], paint: Paint): string[] {
  const [title = "", ...lines] = formatTable(
    ["workload", "node", "formula", "method", "verdict", "first victim"].map((name) => ({ title: name })),
    results.map((cell) => [
      cell.workload,
      [formatBytes(cell.nodeMemoryBytes), describeSoftware(cell)].filter(Boolean).join(", "),
      cell.formula,
      cell.method ?? "",
      cell.verdict,
      describeKills(cell.kills),
    ]),
  );
  return [paint(title, "dim"), ...lines];
}

function renderDifferences(differences: readonly VersionDifference[], paint: Paint): string[] {
  if (differences.length === 0) return [SAME_ON_ALL_VERSIONS];
  return differences.map(({ key, text }) => paint(`DIFFERS BY VERSION: ${nameCell(key)}: ${text}`, "bold", "yellow"));
}

function renderChanges(changes: readonly BaselineChange[], paint: Paint): string[] {
  if (changes.length === 0) return [UNCHANGED_NOTE];
  return changes.map((change) => paint(`CHANGED: ${nameCell(change)} ${describeChange(change)}`, "bold", "red"));
}

function renderLostVerdicts(lostVerdicts: readonly LostVerdict[], paint: Paint): string[] {
  const lines = lostVerdicts
    .filter(({ isUnsupported }) => !isUnsupported)
    .map((lost) => paint(`NO VERDICT: ${nameCell(lost)} ${describeChange(lost)}`, "bold", "yellow"));
  return [...lines, describeUnsupported(lostVerdicts) ?? []].flat();
}
