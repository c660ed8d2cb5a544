import { modelAgrees } from "../kernel-log/rank-tasks.ts";
import type { Formula } from "../model/formulas/formula.ts";
import { BUILT_IN_FORMULAS } from "../model/formulas/index.ts";
import { legacy } from "../model/formulas/legacy.ts";
import { highest, lowest } from "../model/numbers.ts";
import { formatBytes } from "../model/quantity.ts";
import { clampBurstable, isBurstableScore, scoreContainer } from "../model/score.ts";
import { impliedRequest, type Range } from "./implied-request.ts";
import { COLLECT_PODS } from "./inversion.ts";
import { holdsOnlyPods, type KnownContainer, kubeletScoreOf, type Row, type Scene } from "./scene.ts";
import { describeMissingRows } from "./unlisted-memory.ts";
import { bytesOf, mostVictimBytes, otherContainersOf, rowsByScore } from "./usage-bounds.ts";

/** The model's answer for one formula. Null is "cannot tell". */
export interface WhatIf {
  formula: string;
  dies: string | null;
  victimSpared: boolean | null;
  reason: string;
}

/** One thing that a row may be, and the points that it would then have. */
interface Possibility extends Range {
  label: string;
  row: Row;
}

/** Who would have died, if that is the same for every request, limit and owner that the evidence allows. */
export function askWhatIf(scene: Scene, formula: Formula): WhatIf {
  const { event, rows, victim, capacityBytes } = scene;
  const cannotTell = (reason: string): WhatIf => ({ formula: formula.name, dies: null, victimSpared: null, reason });
  if (!victim.row) return cannotTell("the log lacks the whole task table or the total");
  if (!event.tableIsComplete) return cannotTell(describeMissingRows(event));
  if (event.totalIsAssumed && event.swapInUse) return cannotTell("the log does not say how much swap was in the total");
  if (!modelAgrees(event)) return cannotTell("today's arithmetic does not explain the logged choice");
  if (capacityBytes === null && rows.some(({ task }) => isBurstableScore(task.oomScoreAdj))) {
    return cannotTell("the node's capacity is unknown; give --node-memory, or a Node in the manifests");
  }
  if (victim.fits.some((one) => kubeletScoreOf(one, capacityBytes) !== victim.oomScoreAdj)) {
    return cannotTell("the victim's score is not the one that the kubelet gives its container");
  }

  const byRow = new Map(rows.map((row) => [row, possibilitiesOf(row, scene, formula)]));
  const possibilities = [...byRow.values()].flat();
  const leastOf = (list: readonly Possibility[]): number => lowest(list.map(({ least }) => least));
  const floors = [...byRow.values()].map(leastOf);
  // More rows have the victim's score than its container can hold, so one of them is another's.
  const alike = rowsByScore(scene).get(victim.row.task.oomScoreAdj) ?? [];
  const others = new Set(otherContainersOf(alike, scene).map(({ id }) => id));
  if (victim.fits.length === 1 && others.size > 0 && bytesOf(alike) > mostVictimBytes(scene)) {
    floors.push(leastOf(alike.flatMap((row) => byRow.get(row) ?? []).filter(({ label }) => others.has(label))));
  }
  // A formula that changes no row changes nothing that the kernel saw, however it miscounted.
  const isAsLogged = possibilities.every(({ row, least, most }) => least === row.points && most === row.points);
  const floor = highest(floors);
  const contenders = possibilities.filter(({ row, most }) =>
    isAsLogged ? row === victim.row : most >= floor - scene.countingErrorPages,
  );
  const labels = [...new Set(contenders.map(({ label }) => label))];
  const victimLabels = new Set(byRow.get(victim.row)?.map(({ label }) => label));

  const isSurelyVictim = contenders.every(
    ({ row, label }) => row === victim.row || (victimLabels.size === 1 && victimLabels.has(label)),
  );
  const answer = { formula: formula.name, dies: labels.length === 1 ? (labels[0] ?? null) : null };
  if (isSurelyVictim) return { ...answer, victimSpared: false, reason: "the same victim" };
  if (labels.some((label) => victimLabels.has(label))) {
    const ahead = contenders.filter(({ most }) => most >= floor);
    if (new Set(ahead.map(({ label }) => label)).size === 1) {
      const error = formatBytes(scene.countingErrorPages * (event.pageSize ?? 0));
      return cannotTell(`it is too close to call: with ${scene.cpus} CPUs the kernel's counting error is ${error}`);
    }
    return cannotTell(
      `it depends on requests, limits or owners that the evidence leaves open${scene.hasManifests ? "" : `; ${COLLECT_PODS}`}`,
    );
  }
  return {
    ...answer,
    victimSpared: true,
    reason: `the victim is spared, and ${answer.dies ?? "another process"} dies`,
  };
}

function possibilitiesOf(row: Row, scene: Scene, formula: Formula): Possibility[] {
  const { task, points, fits } = row;
  const pointsAt = (score: number): number =>
    points + (score - task.oomScoreAdj) * Math.floor((scene.event.totalPages ?? 0) / 1000);
  const exactly = (label: string, score: number): Possibility => ({
    label,
    row,
    least: pointsAt(score),
    most: pointsAt(score),
  });
  const name = `${task.name} (pid ${task.pid})`;
  const scoreOf = ({ pod, container, kubelet }: KnownContainer): number =>
    scoreContainer(formula, pod, container, scene.capacityBytes ?? 1, kubelet);
  const isKnown = scene.manifestsCoverNode || (row === scene.victim.row && scene.victim.isMatched);
  if (fits.length > 0 && isKnown) return fits.map((one) => exactly(one.id, scoreOf(one)));

  const isVictim = row === scene.victim.row && scene.event.victimCgroup !== null;
  const range =
    isVictim && scene.victim.qos !== "Burstable"
      ? undefined
      : scoreRange(task.oomScoreAdj, scene.capacityBytes, formula);
  if (!range) return [exactly(name, task.oomScoreAdj)];
  const mayBeInNoPod = !isVictim && !holdsOnlyPods(scene);
  return [
    { label: name, row, least: pointsAt(range.least), most: pointsAt(range.most) },
    ...(mayBeInNoPod ? [exactly(name, task.oomScoreAdj)] : []),
  ];
}

/** The built-in formulas fall with the request and rise with the limit, so two corners bound them. Of others, nothing is known. */
function scoreRange(legacyScore: number, capacity: number | null, formula: Formula): Range | undefined {
  const request = impliedRequest(legacyScore, capacity);
  if (!request || capacity === null || formula === legacy) return undefined;
  if (!BUILT_IN_FORMULAS.includes(formula)) return { least: clampBurstable(0), most: clampBurstable(1000) };
  const at = (bytes: number, limit: number | undefined): number =>
    clampBurstable(Math.round(formula.burstable({ request: bytes, limit, capacity })));
  return { least: at(request.most, request.most), most: at(request.least, undefined) };
}
