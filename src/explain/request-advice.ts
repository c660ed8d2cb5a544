import { modelAgrees } from "../kernel-log/rank-tasks.ts";
import { badness } from "../model/badness.ts";
import { lowest, roundUp } from "../model/numbers.ts";
import { effectiveMemoryLimit, type Pod } from "../model/pod.ts";
import { MiB } from "../model/quantity.ts";
import { BEST_EFFORT_SCORE, GUARANTEED_SCORE, isBurstableScore } from "../model/score.ts";
import { impliedRequest } from "./implied-request.ts";
import { describeRow, type KnownContainer, kubeletScoreOf, type Row, type Scene, soleContainer } from "./scene.ts";
import { bytesOf, mostVictimBytes, rowsByScore } from "./usage-bounds.ts";

/** A change to the victim's container, with the score that each row would then have at the least. */
interface Change {
  /** Undefined on a node of unknown size. */
  requestBytes: number | undefined;
  score: number;
  scoreOf(row: Row): number;
}

/** The smallest request at which today's formula would have ranked the victim behind another container's process. */
export function adviseOnRequest(scene: Scene): string[] {
  const { event, rows, victim } = scene;
  const { row } = victim;
  if (!row || victim.podUid === null || row !== rows[0]) return [];
  const score = row.task.oomScoreAdj;
  if (victim.qos === "Guaranteed")
    return ["No request would have helped: a Guaranteed pod already has the lowest score that the kubelet gives."];
  if (score !== BEST_EFFORT_SCORE && !isBurstableScore(score)) return [];
  if ((victim.qos === "BestEffort") !== (score === BEST_EFFORT_SCORE))
    return [`No request would have helped: the victim's score of ${score} was not the kubelet's.`];

  // A request lowers every process of the container, so a row with the victim's score is a rival only if it is another's.
  const alike = (rowsByScore(scene).get(score) ?? []).filter((one) => one !== row);
  const overflows = bytesOf([row, ...alike]) > mostVictimBytes(scene);
  const strangers = rows.filter(({ task }) => task.oomScoreAdj !== score);
  const sure = findRequest(scene, row, [...(overflows ? alike.slice(-1) : []), ...strangers]);
  if (sure) {
    const rival = alike.includes(sure.rival)
      ? "a process of another container with its score"
      : describeRow(sure.rival);
    return [`${describeChange(scene, sure.change)} would have ranked the victim behind ${rival}.`];
  }
  const own = soleContainer(victim.fits);
  const open = alike.filter(({ fits }) => !own || !scene.manifestsCoverNode || fits.some(({ id }) => id !== own.id));
  const possible = findRequest(scene, row, open);
  if (possible) {
    return [
      `${describeChange(scene, possible.change)} would have ranked the victim behind ${describeRow(possible.rival)}, but only if that is in another container.`,
    ];
  }
  const [rival] = strangers;
  if (!rival || !modelAgrees(event)) return [];
  const guaranteed: Change = {
    requestBytes: undefined,
    score: GUARANTEED_SCORE,
    scoreOf: ({ fits, task }) => (fits.some(({ pod }) => pod === own?.pod) ? GUARANTEED_SCORE : task.oomScoreAdj),
  };
  const remedy = findRival(scene, row, strangers, guaranteed)
    ? "Make its pod Guaranteed."
    : "Nor would a Guaranteed pod: it must use less.";
  return [`No Burstable request would have ranked the victim behind ${describeRow(rival)}. ${remedy}`];
}

function findRequest(scene: Scene, victim: Row, rivals: readonly Row[]): { change: Change; rival: Row } | undefined {
  for (let score = victim.task.oomScoreAdj - 1; isBurstableScore(score); score -= 1) {
    const change = applyRequest(scene, score);
    const rival = findRival(scene, victim, rivals, change);
    if (rival) return { change, rival };
  }
  return undefined;
}

/** `rivals` are highest first. */
function findRival(
  { event, countingErrorPages }: Scene,
  victim: Row,
  rivals: readonly Row[],
  change: Change,
): Row | undefined {
  const pointsAt = ({ points, task }: Row, score: number): number =>
    badness(points, score - task.oomScoreAdj, event.totalPages ?? 0);
  const bar = pointsAt(victim, change.score) + countingErrorPages;
  return rivals.find((row) => row.points > bar && pointsAt(row, change.scoreOf(row)) > bar);
}

/** With the victim's pod known, all its containers are scored again: a request also moves sidecars and pod-level shares. */
function applyRequest({ victim, capacityBytes }: Scene, wantedScore: number): Change {
  const leastBytes = impliedRequest(wantedScore, capacityBytes)?.least;
  const requestBytes = leastBytes === undefined ? undefined : roundUp(Math.max(1, leastBytes), MiB);
  const own = soleContainer(victim.fits);
  if (!own || requestBytes === undefined)
    return { requestBytes, score: wantedScore, scoreOf: ({ task }) => task.oomScoreAdj };

  const { requests, limits } = own.container.resources;
  const resources = {
    requests: { ...requests, memory: requestBytes },
    limits: limits.memory ? { ...limits, memory: Math.max(limits.memory, requestBytes) } : limits,
  };
  const container = { ...own.container, resources };
  const pod: Pod = {
    ...own.pod,
    containers: own.pod.containers.map((one) => (one === own.container ? container : one)),
  };
  const scoreAfter = (known: KnownContainer): number => kubeletScoreOf({ ...known, pod }, capacityBytes) ?? wantedScore;
  return {
    requestBytes,
    score: scoreAfter({ ...own, container }),
    scoreOf: ({ task, fits }) =>
      lowest([task.oomScoreAdj, ...fits.filter((one) => one.pod === own.pod && one.id !== own.id).map(scoreAfter)]),
  };
}

function describeChange({ victim }: Scene, { requestBytes, score }: Change): string {
  const request =
    requestBytes === undefined ? `${(1000 - score) / 10}% of the node's memory` : `${requestBytes / MiB}Mi`;
  const own = soleContainer(victim.fits);
  const limitBytes = own && effectiveMemoryLimit(own.pod, own.container);
  const provisos = [
    ...(limitBytes && (requestBytes ?? 0) > limitBytes ? ["a limit at least as high"] : []),
    ...(own?.pod.resources?.requests.memory ? ["a pod-level request that covers it"] : []),
  ];
  return `A memory request of ${request} (score ${score})${provisos.length > 0 ? `, with ${provisos.join(" and ")},` : ""}`;
}
