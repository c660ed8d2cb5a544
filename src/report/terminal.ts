import { describeMethod } from "../model/method.ts";
import type { Plan } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import type { CellResult, RunResult, Verdict } from "../verdict/result.ts";
import { processTable } from "./process-table.ts";
import { formatTable, type Paint, type Style } from "./text.ts";
import { explainChoice } from "./why.ts";

const VERDICT_STYLES: Record<Verdict, Style> = {
  held: "green",
  violated: "red",
  inconclusive: "yellow",
  skipped: "dim",
};

const STAND_IN_NOTE =
  "A stand-in shows the mechanism on a real kernel, not the margin at full size. For that, use --cluster vm.";

export function renderRun({ directory, results }: RunResult, paint: Paint): string {
  const sections = results.map((result) => renderCell(result, paint));
  if (results.length > 1) sections.push(renderSummary(results, paint));
  const nodes = results
    .flatMap(({ trials }) => trials)
    .map(({ node }) => {
      const capacity = `${node.capacityBytes / 1024}Ki`;
      return `Node: capacity ${capacity}, Linux ${node.kernel}, kubelet ${node.kubelet}, ${node.runtime}, ${node.platform}`;
    });
  sections.push(
    [
      ...new Set(nodes),
      ...(nodes.length > 0 ? ["The contest was among the listed processes: all else on the node was protected."] : []),
      `Evidence: ${directory}`,
    ].map((line) => paint(line, "dim")),
  );
  return `\n${sections.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

function renderCell(result: CellResult, paint: Paint): string[] {
  const { workload, formula, cluster, nodeMemoryBytes, plan, verdict, reason } = result;
  const setting = `${formatBytes(nodeMemoryBytes)} node on ${cluster}${plan ? `, ${describeMethod(plan)}` : ""}`;
  const body = [
    ...(plan ? renderObservations(plan, result, paint) : []),
    `${paint(verdict.toUpperCase(), "bold", VERDICT_STYLES[verdict])}: ${paint(reason)}`,
    ...result.disagreements.map((text) => paint(`THE MODEL IS WRONG HERE: ${text}`, "bold", "red")),
  ];
  return [
    `${paint(`${workload} under ${formula}`, "bold")} ${paint(`(${setting})`)}`,
    "",
    ...body.map((line) => line && `  ${line}`),
  ];
}

function renderObservations(plan: Plan, { trials, kills }: CellResult, paint: Paint): string[] {
  const shown = trials.find(({ outcome }) => outcome === "broken") ?? trials.find(({ valid }) => valid);
  const labelled = (label: string, text: string): string => `${paint(label.padEnd(8), "dim")}${paint(text)}`;
  const invalid = trials.flatMap(({ reason }, index) =>
    reason ? [labelled("invalid", `trial ${index + 1}: ${reason.split("\n")[0]}`)] : [],
  );
  if (!shown) return [...invalid, labelled("rule", plan.rule)];
  return [
    ...processTable(plan, shown, paint),
    "",
    labelled("kernel", shown.killedLine ?? ""),
    labelled("why", explainChoice(plan, shown)),
    ...(plan.method === "stand-in" ? [labelled("note", STAND_IN_NOTE)] : []),
    ...(trials.length > 1 ? [labelled("kills", describeKills(kills))] : []),
    ...invalid,
    labelled("rule", plan.rule),
  ];
}

function renderSummary(results: CellResult[], paint: Paint): string[] {
  const [title = "", ...lines] = formatTable(
    ["workload", "formula", "verdict", "killed"].map((name) => ({ title: name })),
    results.map(({ workload, formula, verdict, kills }) => [workload, formula, verdict, describeKills(kills)]),
  );
  return [paint(title, "dim"), ...lines];
}

function describeKills(kills: CellResult["kills"]): string {
  return Object.entries(kills)
    .map(([victim, count]) => `${victim} x${count}`)
    .join(", ");
}
