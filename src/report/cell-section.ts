import { describeDomain } from "../kernel/oom-domain.ts";
import { describeMethod } from "../plan/method.ts";
import { describeSoftware } from "../plan/node-config.ts";
import { evictablePodsOf, type Plan } from "../plan/plan.ts";
import { describeScoreSource } from "../plan/score-source.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import type { CellResult, ObservedKill, TrialResult } from "../verdict/result.ts";
import { evictionTable } from "./eviction-table.ts";
import { processTable } from "./process-table.ts";
import {
  describeAssumptions,
  describeFirstKillers,
  describeMargin,
  describePinned,
  describeVerdict,
} from "./summary/cell-facts.ts";
import { METHOD_NOTES } from "./summary/overview.ts";
import { formatTable, type Paint, VERDICT_STYLES } from "./text.ts";
import { describeNodeHealth, describeRace, timelineTable } from "./timeline.ts";
import { explainChoice, explainOtherDeaths } from "./why.ts";

/** A label and its text, or a line of a table. */
type Entry = [label: string, text: string] | string;

export function renderCell(result: CellResult, paint: Paint): string[] {
  const { workload, cluster, nodeMemoryBytes, plan, verdict } = result;
  const setting = [
    `${formatBytes(nodeMemoryBytes)} node on ${cluster}`,
    describeSoftware(result),
    result.pressure === "live" && "live pressure",
    plan && describeMethod(plan).replace("true-size", "real sizes"),
  ]
    .filter(Boolean)
    .join(", ");
  const body = [
    ...(plan ? listEntries(plan, result, paint) : []).map((entry) =>
      typeof entry === "string" ? entry : `${paint(entry[0].padEnd(8), "dim")}${paint(entry[1])}`,
    ),
    `${paint(verdict.toUpperCase(), "bold", VERDICT_STYLES[verdict])}: ${paint(describeVerdict(result))}`,
    ...result.disagreements.map((text) => paint(`THE MODEL IS WRONG HERE: ${text}`, "bold", "red")),
  ];
  const title = `${workload} under ${describeScoreSource(result)}${result.formula === "legacy" ? ", the formula that the kubelet uses today" : ""}`;
  return [`${paint(title, "bold")} ${paint(`(${setting})`)}`, "", ...body.map((line) => line && `  ${line}`)];
}

export function describeKills(kills: CellResult["kills"]): string {
  return Object.entries(kills)
    .map(([victim, count]) => `${victim} in ${plural(count, "trial")}`)
    .join(", ");
}

function listEntries(plan: Plan, cell: CellResult, paint: Paint): Entry[] {
  const { trials, kills, sharedWith } = cell;
  const shown = trials.find(({ outcome }) => outcome === "broken") ?? trials.find(({ valid }) => valid);
  const note = plan.method !== "true-size" && METHOD_NOTES[plan.method];
  const optional = (label: string, text: string | false | undefined): Entry[] => (text ? [[label, text]] : []);
  return [
    ...(shown ? observations(plan, shown, paint) : []),
    ...(trials.length === 0 ? plannedAdjs(plan) : []),
    ...optional(
      "adj",
      shown?.scoresMatch &&
        `the kubelet's own, which match ${shown.scoresMatch.join(" and ") || "none of our formulas"}`,
    ),
    ...optional("shared", sharedWith && `these are the trials of ${sharedWith}, which gives the same oom_score_adj`),
    ...optional("pinned", describePinned(plan)),
    ...optional("margin", describeMargin(cell, " of badness decided between meeting and breaking the rule")),
    ...optional("assumed", describeAssumptions(cell)),
    ...optional("note", shown && note),
    ...optional("race", trials.length > 1 && describeFirstKillers(cell)),
    ...optional("victims", shown && trials.length > 1 && describeKills(kills)),
    ...trials.flatMap(({ reason }, index) =>
      optional("invalid", reason !== null && `trial ${index + 1}: ${reason.split("\n")[0]}`),
    ),
    // A line that says held or violated has the rule in it.
    ...optional("rule", !describeVerdict(cell).includes(plan.rule) && plan.rule),
  ];
}

function observations(plan: Plan, trial: TrialResult, paint: Paint): Entry[] {
  if (plan.node.paging) return [...timelineTable(plan, trial, paint), "", ["node", describeNodeHealth(trial)]];
  if (plan.trigger.kind === "live") {
    const [kill] = trial.kills;
    return [
      ...timelineTable(plan, trial, paint),
      "",
      ["first", trial.killer === "kubelet" ? "the kubelet" : "the kernel"],
      ...(trial.killer === "kernel" && kill ? [["why", explainChoice(kill)] as Entry] : []),
      ["node", describeNodeHealth(trial)],
      ["model", describeRace(plan.trigger.race)],
    ];
  }
  if (trial.killer === "kubelet") {
    return [
      ...evictionTable(evictablePodsOf(plan), trial, paint),
      "",
      ["killer", "the kubelet, by eviction; the kernel killed nothing"],
      ["kubelet", trial.evictions[0]?.message.trim() ?? ""],
      [
        "why",
        "The kubelet first evicts pods that use more than they request, starting with the lowest priority, and then with the largest excess.",
      ],
    ];
  }
  const [first, ...later] = trial.kills;
  const exits = trial.statuses
    .filter(({ exitCode }) => exitCode)
    .map(({ container, exitCode, reason }) => `${container} ended with ${exitCode} (${reason})`);
  const inFull = (kill: ObservedKill): Entry[] => [
    ...processTable(plan, kill, paint),
    "",
    ["killer", `the kernel, ${describeDomain(kill.mechanism ?? "other")}`],
    ["kernel", kill.killedLine],
    ["why", [explainChoice(kill), explainOtherDeaths(plan, kill)].filter(Boolean).join(" ")],
  ];
  return [
    ...(first ? inFull(first) : []),
    ...later.flatMap((kill): Entry[] =>
      kill.mechanism === "container" ? ["", ...inFull(kill)] : [["then", `${kill.victim.group}: ${kill.killedLine}`]],
    ),
    ...(exits.length > 0 ? [["status", exits.join("; ")] as Entry] : []),
  ];
}

function plannedAdjs({ containers }: Plan): Entry[] {
  const columns = [{ title: "container" }, { title: "class" }, { title: "predicted oom_score_adj", alignRight: true }];
  return [
    ...formatTable(
      columns,
      containers.map(({ id, qos, oomScoreAdj }) => [id, qos, String(oomScoreAdj)]),
    ),
    "",
  ];
}
