import { highest, lowest, sum } from "../model/numbers.ts";
import { formatBytes } from "../model/quantity.ts";
import { BEST_EFFORT_SCORE, GUARANTEED_SCORE, isBurstableScore } from "../model/score.ts";
import { impliedRequest } from "./implied-request.ts";
import { holdsOnlyPods, kubeletScoreOf, type Row, type Scene } from "./scene.ts";
import { describeMissingRows } from "./unlisted-memory.ts";
import { bytesOf, mostRequestOf, mostVictimBytes, otherContainersOf, requestOf, rowsByScore } from "./usage-bounds.ts";

/** Null is "cannot tell". */
export interface Finding {
  answer: boolean | null;
  reason: string;
}

export const COLLECT_PODS = "pass the output of `kubectl get pods,nodes -A -o json` as --manifests";
const COLLECT_USAGE = "`kubectl top pod --containers` from before the kill would tell";

/** Did a container within its request die while another was above its own? It answers only what all the evidence forces. */
export function judgeInversion(scene: Scene): Finding {
  const { event, place, victim, capacityBytes } = scene;
  const no = (reason: string): Finding => ({ answer: false, reason });
  const cannotTell = (reason: string): Finding => ({ answer: null, reason });
  if (scene.isAtOwnLimit) return no(`it died at its ${place}'s own limit, where no formula has a say`);
  if (event.victimCgroup !== null && victim.podUid === null) return no("the victim was in no pod");
  if (victim.qos === "BestEffort") return no("the victim was BestEffort, so any usage is above its request");

  const victimBytes = victim.row?.bytes ?? event.victim.residentBytes ?? 0;
  const impliedBytes =
    victim.qos === "Burstable" ? impliedRequest(victim.oomScoreAdj ?? 0, capacityBytes)?.most : undefined;
  const isKnown = victim.fits.length > 0 && (victim.isMatched || scene.manifestsCoverNode);
  const mostRequestBytes = isKnown ? highest(victim.fits.map(mostRequestOf)) : impliedBytes;
  if (mostRequestBytes !== undefined && victimBytes > mostRequestBytes) {
    return no(
      `the victim alone held ${formatBytes(victimBytes)}, above a request of at most ${formatBytes(mostRequestBytes)}`,
    );
  }
  if (!isKnown) return cannotTell(`the victim's request is unknown; ${COLLECT_PODS}`);
  if (!victim.row || !event.tableIsComplete) {
    const lack = victim.row ? describeMissingRows(event) : "the log lacks the whole task table";
    return cannotTell(`${lack}; collect the report from \`invoked oom-killer\` on`);
  }
  if (victim.fits.some((one) => kubeletScoreOf(one, capacityBytes) === undefined)) {
    return cannotTell("the node's capacity is unknown; give --node-memory, or a Node in the manifests");
  }
  if (victim.fits.some((one) => kubeletScoreOf(one, capacityBytes) !== victim.oomScoreAdj)) {
    return cannotTell(
      `the victim's score of ${victim.oomScoreAdj} is not the one that the kubelet gives its container, so scores do not tell containers apart`,
    );
  }

  const classes = [...rowsByScore(scene)]
    .filter(([score]) => score === BEST_EFFORT_SCORE || isBurstableScore(score))
    .map(([, rows]) => rows);
  if (scene.manifestsCoverNode && classes.every(isSurelyWithin)) return no("no container was above its request");
  const leastRequestBytes = lowest(victim.fits.map(requestOf));
  const mostBytes =
    victim.oomScoreAdj === GUARANTEED_SCORE && victim.qos === "Guaranteed" ? leastRequestBytes : mostVictimBytes(scene);
  if (mostBytes > leastRequestBytes)
    return cannotTell(`other processes with the victim's score may have been in its container; ${COLLECT_USAGE}`);
  const culprit = classes.map((rows) => findAbove(rows, scene)).find(Boolean);
  if (!culprit)
    return cannotTell(
      `the victim was within its request, but the table does not show that another container was above its own; ${COLLECT_USAGE}`,
    );
  return {
    answer: true,
    reason: `the victim's container held at most ${formatBytes(mostBytes)} of its ${formatBytes(leastRequestBytes)}, while ${culprit}`,
  };
}

function isSurelyWithin(rows: readonly Row[]): boolean {
  const heldBytes = bytesOf(rows);
  return rows.every(({ fits }) => fits.length > 0 && fits.every((one) => heldBytes <= requestOf(one)));
}

/** Rows of one score that hold more than all their possible containers request put at least one of those above. */
function findAbove(rows: readonly Row[], scene: Scene): string | undefined {
  const { victim, capacityBytes } = scene;
  const others = otherContainersOf(rows, scene);
  const holdsVictim = rows.some((row) => row === victim.row);
  if (others.length > 0) {
    const heldBytes = bytesOf(rows) - (holdsVictim ? mostVictimBytes(scene) : 0);
    const requestedBytes = sum(others.map(mostRequestOf));
    const who =
      others.length === 1 ? `${others[0]?.id} (inferred)` : `the containers that score ${rows[0]?.task.oomScoreAdj}`;
    return heldBytes > requestedBytes
      ? `${who} held at least ${formatBytes(heldBytes)} on a request of ${formatBytes(requestedBytes)}`
      : undefined;
  }
  if (holdsVictim || !holdsOnlyPods(scene)) return undefined;
  const above = rows.find(
    ({ bytes, task }) => bytes > (impliedRequest(task.oomScoreAdj, capacityBytes)?.most ?? Number.POSITIVE_INFINITY),
  );
  return above && `${above.task.name} held ${formatBytes(above.bytes)}, more than any request that gives its score`;
}
