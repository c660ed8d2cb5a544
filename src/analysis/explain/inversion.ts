import { isInversion, type RequestSide, requestSideOf } from "../../kubernetes/inversion.ts";
import { BEST_EFFORT_ADJ, GUARANTEED_ADJ, isBurstableAdj } from "../../kubernetes/oom-score-adj.ts";
import { highest, lowest, sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { impliedRequest } from "./implied-request.ts";
import { holdsOnlyPods, type Incident, kubeletAdjOf, type LoggedProcess } from "./incident.ts";
import { describeMissingRows } from "./unlisted-memory.ts";
import {
  bytesOf,
  measuredBounds,
  mostRequestOf,
  mostVictimBytes,
  otherContainersOf,
  requestOf,
  rowsByAdj,
} from "./usage-bounds.ts";

/** Null is "cannot tell". */
export interface InversionAnswer {
  answer: boolean | null;
  reason: string;
}

export const COLLECT_PODS = "pass the output of `kubectl get pods,nodes -A -o json` as --manifests";
const COLLECT_USAGE = "to find out, pass --usage the output of `kubectl top pod --containers` from before the kill";

/** Whether a container was within or above its request, if the evidence proves either, and the reason. */
interface Side {
  side: RequestSide | null;
  reason: string;
}

/** Answers yes or no only if every reading of the evidence gives that answer. */
export function judgeInversion(incident: Incident): InversionAnswer {
  const { event, place, victim } = incident;
  if (incident.isAtOwnLimit)
    return { answer: false, reason: `the victim died at its ${place}'s own limit, where no formula changes who dies` };
  if (event.victimCgroup !== null && victim.podUid === null)
    return { answer: false, reason: "the victim was in no pod" };

  const obstacle = whyRowsCannotBeAttributed(incident);
  const own = victimSide(incident, obstacle);
  const others: Side = obstacle ? { side: null, reason: obstacle } : othersSide(incident);
  const answer = isInversion(own.side, [others.side]);
  if (answer) return { answer, reason: `${own.reason}, while ${others.reason}` };
  const isSettledByVictim = own.side === "above" || (own.side === null && answer === null);
  return { answer, reason: isSettledByVictim ? own.reason : others.reason };
}

function isVictimKnown({ victim, manifestsCoverNode }: Incident): boolean {
  return victim.fits.length > 0 && (victim.isMatched || manifestsCoverNode);
}

function whyRowsCannotBeAttributed(incident: Incident): string | undefined {
  const { event, victim, capacityBytes } = incident;
  if (!isVictimKnown(incident)) return `the victim's request is unknown; ${COLLECT_PODS}`;
  if (!victim.row || !event.tableIsComplete) {
    const lack = victim.row ? describeMissingRows(event) : "the log lacks the whole task table";
    return `${lack}; collect the report from \`invoked oom-killer\` on`;
  }
  const adjs = victim.fits.map((one) => kubeletAdjOf(one, capacityBytes));
  if (adjs.includes(undefined)) return "the node's capacity is unknown; give --node-memory, or a Node in the manifests";
  if (adjs.every((adj) => adj === victim.oomScoreAdj)) return undefined;
  return `the victim's oom_score_adj of ${victim.oomScoreAdj} is not the one that the kubelet gives its container, so oomlab cannot match processes to containers`;
}

function victimSide(incident: Incident, obstacle: string | undefined): Side {
  const { event, victim, capacityBytes } = incident;
  if (victim.qos === "BestEffort")
    return { side: "above", reason: "the victim was BestEffort, so any usage is above its request" };
  const leastBytes = victim.row?.bytes ?? event.victim.residentBytes ?? 0;
  const impliedBytes =
    victim.qos === "Burstable" ? impliedRequest(victim.oomScoreAdj ?? 0, capacityBytes)?.most : undefined;
  const mostRequestBytes = isVictimKnown(incident)
    ? highest(victim.fits.map(mostRequestOf))
    : (impliedBytes ?? Number.POSITIVE_INFINITY);
  if (requestSideOf({ usageBytes: leastBytes, requestBytes: mostRequestBytes }) === "above") {
    return {
      side: "above",
      reason: `the victim alone held ${formatBytes(leastBytes)}, above a request of at most ${formatBytes(mostRequestBytes)}`,
    };
  }
  if (obstacle) return { side: null, reason: obstacle };

  const requestBytes = lowest(victim.fits.map(requestOf));
  const alike = rowsByAdj(incident).get(victim.oomScoreAdj ?? 0) ?? [];
  const measured = victim.fits.map((one) => measuredBounds(one, alike) ?? { least: 0, most: Infinity });
  const leastMeasuredBytes = lowest(measured.map(({ least }) => least));
  if (leastMeasuredBytes > mostRequestBytes) {
    const held = `${formatBytes(leastMeasuredBytes)}, above a request of ${formatBytes(mostRequestBytes)}`;
    return { side: "above", reason: `by the given usage, the victim's container held at least ${held}` };
  }
  const usageBytes =
    victim.oomScoreAdj === GUARANTEED_ADJ && victim.qos === "Guaranteed"
      ? requestBytes
      : Math.min(mostVictimBytes(incident), Math.max(leastBytes, ...measured.map(({ most }) => most)));
  return requestSideOf({ usageBytes, requestBytes }) === "within"
    ? {
        side: "within",
        reason: `the victim's container held at most ${formatBytes(usageBytes)} of its ${formatBytes(requestBytes)}`,
      }
    : {
        side: null,
        reason: `other processes with the victim's oom_score_adj may have been in its container; ${COLLECT_USAGE}`,
      };
}

/** "above" if any other container was certainly above its request, and "within" if all were certainly within theirs. */
function othersSide(incident: Incident): Side {
  const classes = [...rowsByAdj(incident)]
    .filter(([adj]) => adj === BEST_EFFORT_ADJ || isBurstableAdj(adj))
    .map(([, rows]) => rows);
  if (incident.manifestsCoverNode && classes.every(isSurelyWithin)) {
    const unlisted = incident.unlisted.filter((one) => kubeletAdjOf(one, incident.capacityBytes) !== GUARANTEED_ADJ);
    if (unlisted.length === 0) return { side: "within", reason: "no container was above its request" };
    return {
      side: null,
      reason: `no process in the task table has the oom_score_adj of ${listSome(unlisted.map(({ id }) => id))}, whose usage is unknown`,
    };
  }
  const above = classes.map((rows) => findAbove(rows, incident)).find(Boolean);
  if (above) return { side: "above", reason: above };
  return {
    side: null,
    reason: `the victim was within its request, but the table does not show that another container was above its own; ${COLLECT_USAGE}`,
  };
}

function isSurelyWithin(rows: readonly LoggedProcess[]): boolean {
  const usageBytes = bytesOf(rows);
  return rows.every(
    ({ fits }) =>
      fits.length > 0 &&
      fits.every(
        (one) =>
          requestSideOf({ usageBytes: measuredBounds(one, rows)?.most ?? usageBytes, requestBytes: requestOf(one) }) ===
          "within",
      ),
  );
}

/** If the processes with one oom_score_adj hold more than all containers with that value request, one of those containers is above its request. */
function findAbove(rows: readonly LoggedProcess[], incident: Incident): string | undefined {
  const { victim, capacityBytes } = incident;
  const others = otherContainersOf(rows, incident);
  const holdsVictim = rows.some((row) => row === victim.row);
  for (const one of holdsVictim && victim.fits.length > 1 ? [] : others) {
    const leastBytes = measuredBounds(one, rows)?.least ?? 0;
    if (requestSideOf({ usageBytes: leastBytes, requestBytes: mostRequestOf(one) }) === "above")
      return `by the given usage, ${one.id} held at least ${formatBytes(leastBytes)} on a request of ${formatBytes(mostRequestOf(one))}`;
  }
  if (others.length > 0) {
    const heldBytes = bytesOf(rows) - (holdsVictim ? mostVictimBytes(incident) : 0);
    const requestedBytes = sum(others.map(mostRequestOf));
    const who =
      others.length === 1
        ? `${others[0]?.id} (inferred)`
        : `the containers with oom_score_adj ${rows[0]?.task.oomScoreAdj}`;
    return requestSideOf({ usageBytes: heldBytes, requestBytes: requestedBytes }) === "above"
      ? `${who} held at least ${formatBytes(heldBytes)} on a request of ${formatBytes(requestedBytes)}`
      : undefined;
  }
  if (holdsVictim || !holdsOnlyPods(incident)) return undefined;
  const above = rows.find(
    ({ bytes, task }) => bytes > (impliedRequest(task.oomScoreAdj, capacityBytes)?.most ?? Number.POSITIVE_INFINITY),
  );
  return (
    above && `${above.task.name} held ${formatBytes(above.bytes)}, more than any request that gives its oom_score_adj`
  );
}
