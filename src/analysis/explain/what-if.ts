import { modelAgrees } from "../../kernel/log/rank-tasks.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { BUILT_IN_FORMULAS } from "../../kubernetes/formulas/index.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import {
  containerOomScoreAdj,
  HIGHEST_BURSTABLE_ADJ,
  isBurstableAdj,
  LOWEST_BURSTABLE_ADJ,
  oomScoreAdjOf,
} from "../../kubernetes/oom-score-adj.ts";
import { highest, lowest } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { impliedRequest, type Range } from "./implied-request.ts";
import {
  badnessWithAdj,
  holdsOnlyPods,
  type Incident,
  type KnownContainer,
  kubeletAdjOf,
  type LoggedProcess,
} from "./incident.ts";
import { COLLECT_PODS } from "./inversion.ts";
import { describeMissingRows } from "./unlisted-memory.ts";
import { bytesOf, mostVictimBytes, otherContainersOf, rowsByAdj } from "./usage-bounds.ts";

/** The model's answer for one formula. Null is "cannot tell". */
export interface WhatIf {
  formula: string;
  dies: string | null;
  victimSpared: boolean | null;
  reason: string;
}

/** One container that a process may belong to, and the badness that the process would then have. */
interface Possibility extends Range {
  label: string;
  row: LoggedProcess;
}

/** Who would have died, if that is the same for every request, limit and owner that the evidence allows. */
export function askWhatIf(incident: Incident, formula: Formula): WhatIf {
  const { event, rows, victim, capacityBytes } = incident;
  const cannotTell = (reason: string): WhatIf => ({ formula: formula.name, dies: null, victimSpared: null, reason });
  if (formula.followsUsage)
    return cannotTell("the formula depends on usage (U), and a log does not give each container's usage");
  if (!victim.row) return cannotTell("the log lacks the whole task table or the total memory");
  if (!event.tableIsComplete) return cannotTell(describeMissingRows(event));
  if (event.totalIsAssumed && event.swapInUse) return cannotTell("the log does not say how much swap was in the total");
  if (!modelAgrees(event)) return cannotTell("the model of today's kernel does not pick the logged victim");
  if (capacityBytes === null && rows.some(({ task }) => isBurstableAdj(task.oomScoreAdj))) {
    return cannotTell("the node's capacity is unknown; give --node-memory, or a Node in the manifests");
  }
  if (victim.fits.some((one) => kubeletAdjOf(one, capacityBytes) !== victim.oomScoreAdj)) {
    return cannotTell("the victim's oom_score_adj is not the one that the kubelet gives its container");
  }

  const byRow = new Map(rows.map((row) => [row, possibilitiesOf(row, incident, formula)]));
  const possibilities = [...byRow.values()].flat();
  const leastOf = (list: readonly Possibility[]): number => lowest(list.map(({ least }) => least));
  const floors = [...byRow.values()].map(leastOf);
  // More rows have the victim's oom_score_adj than its container can hold, so one of them is another's.
  const alike = rowsByAdj(incident).get(victim.row.task.oomScoreAdj) ?? [];
  const others = new Set(otherContainersOf(alike, incident).map(({ id }) => id));
  if (victim.fits.length === 1 && others.size > 0 && bytesOf(alike) > mostVictimBytes(incident)) {
    floors.push(leastOf(alike.flatMap((row) => byRow.get(row) ?? []).filter(({ label }) => others.has(label))));
  }
  // If the formula changes no oom_score_adj, the kernel would have made the same choice, whatever its counting error.
  const isAsLogged = possibilities.every(({ row, least, most }) => least === row.badness && most === row.badness);
  const floor = highest(floors);
  const candidates = possibilities.filter(({ row, most }) =>
    isAsLogged ? row === victim.row : most >= floor - incident.countingErrorPages,
  );
  const labels = [...new Set(candidates.map(({ label }) => label))];
  const victimLabels = new Set(byRow.get(victim.row)?.map(({ label }) => label));

  const isSurelyVictim = candidates.every(
    ({ row, label }) => row === victim.row || (victimLabels.size === 1 && victimLabels.has(label)),
  );
  const answer = { formula: formula.name, dies: labels.length === 1 ? (labels[0] ?? null) : null };
  if (isSurelyVictim) return { ...answer, victimSpared: false, reason: "the same victim dies" };
  if (labels.some((label) => victimLabels.has(label))) {
    const ahead = candidates.filter(({ most }) => most >= floor);
    if (new Set(ahead.map(({ label }) => label)).size === 1) {
      const error = formatBytes(incident.countingErrorPages * (event.pageSize ?? 0));
      return cannotTell(`it is too close to call: with ${incident.cpus} CPUs the kernel's counting error is ${error}`);
    }
    return cannotTell(
      `the answer depends on requests and limits that are unknown, or on which container each process was in${incident.hasManifests ? "" : `; ${COLLECT_PODS}`}`,
    );
  }
  return {
    ...answer,
    victimSpared: true,
    reason: `the victim is spared, and ${answer.dies ?? "another process"} dies`,
  };
}

function possibilitiesOf(row: LoggedProcess, incident: Incident, formula: Formula): Possibility[] {
  const { task, fits } = row;
  const badnessAt = (adj: number): number => badnessWithAdj(incident.event, row, adj);
  const exactly = (label: string, adj: number): Possibility => ({
    label,
    row,
    least: badnessAt(adj),
    most: badnessAt(adj),
  });
  const name = `${task.name} (pid ${task.pid})`;
  const adjOf = ({ pod, container, kubelet }: KnownContainer): number =>
    containerOomScoreAdj(formula, pod, container, incident.capacityBytes ?? 1, kubelet);
  const isKnown = incident.manifestsCoverNode || (row === incident.victim.row && incident.victim.isMatched);
  if (fits.length > 0 && isKnown) return fits.map((one) => exactly(one.id, adjOf(one)));

  const isVictim = row === incident.victim.row && incident.event.victimCgroup !== null;
  const range =
    isVictim && incident.victim.qos !== "Burstable"
      ? undefined
      : adjRange(task.oomScoreAdj, incident.capacityBytes, formula);
  if (!range) return [exactly(name, task.oomScoreAdj)];
  const mayBeInNoPod = !isVictim && !holdsOnlyPods(incident);
  return [
    { label: name, row, least: badnessAt(range.least), most: badnessAt(range.most) },
    ...(mayBeInNoPod ? [exactly(name, task.oomScoreAdj)] : []),
  ];
}

/** A built-in formula falls with the request and rises with the limit, so the two extreme cases bound it. A user's formula may do anything. */
function adjRange(legacyAdj: number, capacity: number | null, formula: Formula): Range | undefined {
  const request = impliedRequest(legacyAdj, capacity);
  if (!request || capacity === null || formula === legacy) return undefined;
  if (!BUILT_IN_FORMULAS.includes(formula)) return { least: LOWEST_BURSTABLE_ADJ, most: HIGHEST_BURSTABLE_ADJ };
  const at = (bytes: number, limit: number | undefined): number =>
    oomScoreAdjOf(formula, "Burstable", { request: bytes, limit, capacity });
  return { least: at(request.most, request.most), most: at(request.least, undefined) };
}
