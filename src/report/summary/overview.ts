import { type BaselineKey, cellId } from "../../plan/cell-key.ts";
import { NO_KUBELET } from "../../plan/method.ts";
import type { Method } from "../../plan/plan.ts";
import type { NodeFacts } from "../../record/evidence.ts";
import type { ReportInput } from "../../run/judge-folders.ts";
import { plural } from "../../util/text.ts";
import { type BaselineChange, isChangeOf, type LostVerdict } from "../../verdict/baseline.ts";
import type { CellResult, Verdict } from "../../verdict/result.ts";
import { predictsVictims, VERDICT_MARKS, validTrials } from "./cell-facts.ts";
import { findVersionDifferences, SAME_ON_ALL_VERSIONS } from "./versions.ts";

export const TITLE = "Who dies when the node runs out of memory";

export const VERDICT_MEANINGS: Record<Verdict, string> = {
  held: "the valid trials met the workload's rule",
  violated: "a valid trial broke that rule",
  inconclusive:
    "there were too few valid trials, chance or an assumed value would decide, or no victim could break the rule",
  skipped: "not run",
};

export const METHOD_NOTES: Record<Method, string> = {
  "true-size": "Nothing is scaled.",
  aliased: "Processes map one block many times. The kernel counts them at their full size.",
  scaled: "Measured sizes and margins are the scaled ones. The order at full size is inferred from them, not observed.",
  "stand-in":
    "A stand-in runs at sizes chosen with the model's help. It shows the mechanism on a real kernel, not the margin " +
    "at full size. For that, use --cluster vm.",
  "cut-down":
    "The pods' share of the node was cut to fit this machine. The reservation, the memory outside pods and the kernel's watermarks have their real sizes.",
};

const NO_EVICTION_NOTE =
  "Under sudden pressure, the kubelet was given no chance to evict. To let it race the kernel, give a container a leakRate and use --pressure live.";
const LIVE_SCOPE_NOTE =
  "Under live pressure, only the pods could run out of memory. The node's daemons were never short of memory.";

export const UNCHANGED_NOTE = "Against the baseline, no verdict has flipped and no violation is new.";

export const FORCED_NOTE = "Each shortage of memory was forced, so nothing here says how likely one is.";

/** What the trials that ran could not show. In a live trial, the kernel may also kill a process of the runtime. */
export function listScopeNotes(results: readonly CellResult[]): string[] {
  const pressures = new Set(
    results.filter(({ trials }) => trials.some(({ node }) => node)).map((cell) => cell.pressure),
  );
  const subject = pressures.has("live") ? "Except under live pressure, the kernel" : "The kernel";
  return [
    (pressures.has("sudden") || pressures.has("slow")) &&
      `${subject} could choose only among the workload's processes. The workload did not cause the shortage: the test forced it, and exempted every other process from the OOM killer.`,
    pressures.has("sudden") && NO_EVICTION_NOTE,
    pressures.has("live") && !results.some(({ plan }) => plan?.node.paging) && LIVE_SCOPE_NOTE,
  ].filter((note) => note !== false);
}

/** What a reader must know before any figure. */
export interface Notice {
  isAlarm: boolean;
  headline: string;
  items: { key: BaselineKey; cell: CellResult | undefined; text: string }[];
}

export function listNotices({ results, missingShards, changes, lostVerdicts = [] }: ReportInput): Notice[] {
  const alarm = (headline: string, items: Notice["items"]): Notice[] =>
    items.length > 0 ? [{ isAlarm: true, headline, items }] : [];
  const incomplete = `This report is incomplete. Missing ${missingShards.length > 1 ? "shards" : "shard"}: ${missingShards.join(", ")}.`;
  const short = results.filter((cell) => cell.lacksTrials);
  const lost = lostVerdicts.filter(({ isUnsupported }) => !isUnsupported);
  const damaged = results.flatMap((cell) =>
    cell.trials.filter(({ node }) => node === null).map(({ reason }) => ({ key: cell, cell, text: reason ?? "" })),
  );
  const unsupported = describeUnsupported(lostVerdicts);
  const differences = findVersionDifferences(results);
  return [
    ...(missingShards.length > 0 ? [{ isAlarm: true, headline: incomplete, items: [] }] : []),
    ...alarm(
      "The model is wrong here. The verdicts follow what happened, not the model.",
      results.flatMap((cell) => cell.disagreements.map((text) => ({ key: cell, cell, text }))),
    ),
    ...alarm(
      `${plural(changes?.length ?? 0, "verdict differs", "verdicts differ")} from the baseline.`,
      (changes ?? []).map((change) => ({
        key: change,
        cell: results.find((cell) => isChangeOf(cell, change)),
        text: describeChange(change),
      })),
    ),
    ...alarm(
      `${plural(differences?.length ?? 0, "cell differs", "cells differ")} between versions.`,
      differences ?? [],
    ),
    ...alarm(
      `${plural(short.length, "cell has", "cells have")} too few valid trials, or too many invalid ones.`,
      short.map((cell) => ({ key: cell, cell, text: cell.reason.split("\n")[0] ?? "" })),
    ),
    ...alarm(
      `${plural(lost.length, "cell has", "cells have")} a verdict in the baseline, and none now.`,
      lost.map((key) => {
        const cell = results.find((one) => isChangeOf(one, key));
        return { key, cell, text: `${describeChange(key)}: ${cell?.reason}` };
      }),
    ),
    ...alarm("The records of some trials are damaged. They count as invalid.", damaged),
    ...(unsupported ? [{ isAlarm: false, headline: unsupported, items: [] }] : []),
    ...(differences?.length === 0 ? [{ isAlarm: false, headline: SAME_ON_ALL_VERSIONS, items: [] }] : []),
    ...describeMissingKubelet(results).map((headline) => ({ isAlarm: false, headline, items: [] })),
    ...(changes?.length === 0 ? [{ isAlarm: false, headline: UNCHANGED_NOTE, items: [] }] : []),
  ];
}

export function describeMissingKubelet(results: readonly CellResult[]): string[] {
  const clusters = new Set(results.filter(({ plan }) => plan?.withoutKubelet).map(({ cluster }) => cluster));
  return [...clusters].map(
    (cluster) =>
      `No kubelet took part on the ${cluster} cluster: oomlab made the cgroups, and set each oom_score_adj from its model.`,
  );
}

export function describeNode({ kernel, kubelet, runtime, platform }: NodeFacts): string {
  return [`Linux ${kernel}`, kubelet ? `kubelet ${kubelet}` : NO_KUBELET, runtime, platform].filter(Boolean).join(", ");
}

export function describeUnsupported(lostVerdicts: readonly LostVerdict[]): string | undefined {
  const count = lostVerdicts.filter(({ isUnsupported }) => isUnsupported).length;
  return count > 0 ? `This type of cluster cannot run ${plural(count, "cell")} of the baseline.` : undefined;
}

export function describeChange({ was, is }: BaselineChange): string {
  return was === null ? `is ${is}, and is new to the baseline` : `was ${was}, is ${is}`;
}

export function describeRun({ results, createdAt, oomlabVersion, wantedTrials }: ReportInput): string {
  const counts = Object.keys(VERDICT_MARKS).flatMap((verdict) => {
    const count = results.filter((cell) => cell.verdict === verdict).length;
    return count > 0 ? [`${count} ${verdict}`] : [];
  });
  return (
    `${plural(results.length, "cell")}${counts.length > 0 ? `: ${counts.join(", ")}` : ""}. ` +
    `At least ${plural(wantedTrials, "valid trial")} wanted for each. Started ${createdAt.slice(0, 10)}; oomlab ${oomlabVersion}.`
  );
}

export function describeTrials(results: readonly CellResult[]): string {
  const bySource = new Map(
    results.map((cell) => [cellId({ ...cell, formula: cell.sharedWith ?? cell.formula }), cell]),
  );
  const cells = [...bySource.values()];
  const trials = cells.flatMap((cell) => cell.trials);
  const valid = cells.flatMap(validTrials);
  const counted = cells.filter(({ method }) => method !== "stand-in").filter(predictsVictims);
  const standIns = cells.filter(({ method }) => method === "stand-in").flatMap(validTrials);
  const tested = counted.flatMap(validTrials);
  const agreeing = tested.filter(({ modelAgrees }) => modelAgrees);
  const loose = counted.filter(({ plan }) => plan?.deaths.some(({ predictedVictims }) => predictedVictims.length > 1));
  const looseCount = loose.flatMap(validTrials).length;
  return [
    `${plural(valid.length, "valid trial")} and ${trials.length - valid.length} invalid`,
    cells.length < results.length ? ". A trial that several formulas share counts once." : ".",
    tested.length > 0 &&
      ` The prediction, stored before the trial, was right in ${agreeing.length} of ${tested.length}.`,
    looseCount > 0 && ` In ${looseCount} of the ${tested.length} it allowed more than one victim.`,
    tested.some(({ roomLeft }) => roomLeft) &&
      " In a live trial, that count checks only the first victim, and not whether the kubelet or the kernel came first.",
    standIns.length > 0 && ` Agreement with the model is not counted for ${plural(standIns.length, "stand-in trial")}.`,
  ]
    .filter(Boolean)
    .join("");
}

export function listNodes(results: readonly CellResult[]): string[] {
  const nodes = results.flatMap(({ cluster, trials }) =>
    trials.flatMap(({ node }) => (node ? `${cluster}: ${describeNode(node)}` : [])),
  );
  return [...new Set(nodes)];
}
