import { BEST_EFFORT_ADJ, GUARANTEED_ADJ, isBurstableAdj } from "../../kubernetes/oom-score-adj.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { impliedRequest } from "./implied-request.ts";
import { describeRow, holdsOnlyPods, type Incident, type LoggedProcess } from "./incident.ts";
import { bytesOf, mostRequestOf } from "./usage-bounds.ts";

/** Processes that hold less than this share of the total beyond their request are not why memory ran out. */
const CULPABLE_SHARE = 0.05;
/** A second group is named only from this share. */
const SECOND_SHARE = 0.2;
/** A Guaranteed pod may have asked for all that it holds, so it is named only from this share. */
const GUARANTEED_SHARE = 0.5;

/** Processes that may be one container's or one daemon's. */
interface Consumer {
  largest: LoggedProcess;
  count: number;
  bytes: number;
  /** Pages that processes share were taken off `bytes`, perhaps too many. */
  isLowerBound: boolean;
  /** The most that the containers can have requested. Undefined where that is unknown, as outside pods. */
  request: { bytes: number; isFromManifests: boolean } | undefined;
}

/** The processes that filled a node or the pods' cgroup, with what to do about them. */
export function findConsumers(incident: Incident, totalBytes: number): { bytes: number; advice: string }[] {
  const { event, rows, victim } = incident;
  const hasPods =
    holdsOnlyPods(incident) ||
    victim.podUid !== null ||
    event.tasks.some(({ name }) => /^(?:pause|kubelet)$/.test(name));
  const ranked = new Map(rows.map((row) => [row.task, row]));
  // A process that the kernel may not kill has no rank, but can still be the cause.
  const all = event.tasks.map(
    (task) => ranked.get(task) ?? { task, badness: 0, bytes: task.residentBytes ?? 0, fits: [] },
  );
  const { anonymousBytes, sharedBytes } = event.memoryUse;
  const realBytes = anonymousBytes === null ? totalBytes : anonymousBytes + (sharedBytes ?? 0);
  const repeatedBytes = sum(event.tasks.map(({ residentBytes }) => residentBytes ?? 0)) - realBytes;
  const isLowerBound = repeatedBytes > totalBytes * CULPABLE_SHARE;
  const groups = groupBy(all, ({ task: { oomScoreAdj: adj, name } }) =>
    hasPods && (isBurstableAdj(adj) || adj === BEST_EFFORT_ADJ) ? `${adj}` : `${adj} ${name}`,
  );
  const consumers = [...groups.values()].map((group): Consumer => {
    const largest = group.reduce((best, row) => (row.bytes > best.bytes ? row : best));
    const bytes = Math.max(largest.bytes, bytesOf(group) - (isLowerBound ? repeatedBytes : 0));
    // Small neighbours with the same oom_score_adj would only blur the one process that matters.
    const isAlone = bytes - largest.bytes < totalBytes * CULPABLE_SHARE && largest.bytes > bytes / 2;
    const request = hasPods ? findRequest(incident, isAlone ? [largest] : group) : undefined;
    return isAlone
      ? { largest, count: 1, bytes: largest.bytes, isLowerBound: false, request }
      : { largest, count: group.length, bytes, isLowerBound, request };
  });
  const excessOf = ({ bytes, request }: Consumer): number => bytes - (request?.bytes ?? 0);
  return consumers
    .filter((one) => !mayBeGuaranteed(one) || one.bytes >= totalBytes * GUARANTEED_SHARE)
    .sort((a, b) => excessOf(b) - excessOf(a))
    .filter((one, rank) => rank < 2 && excessOf(one) >= totalBytes * (rank === 0 ? CULPABLE_SHARE : SECOND_SHARE))
    .map((one) => ({ bytes: excessOf(one), advice: describeConsumer(one, totalBytes, incident.victim.row) }));
}

function findRequest(incident: Incident, group: readonly LoggedProcess[]): Consumer["request"] {
  const containers = new Map(group.flatMap(({ fits }) => fits).map((one) => [one.id, one]));
  if (incident.manifestsCoverNode && containers.size > 0)
    return { bytes: sum([...containers.values()].map(mostRequestOf)), isFromManifests: true };
  const { row, podUid } = incident.victim;
  if (row && group.includes(row) && podUid === null && incident.event.victimCgroup !== null) return undefined;
  const adj = group[0]?.task.oomScoreAdj ?? 0;
  const bytes = adj === BEST_EFFORT_ADJ ? 0 : impliedRequest(adj, incident.capacityBytes)?.most;
  return bytes === undefined ? undefined : { bytes, isFromManifests: false };
}

function mayBeGuaranteed({ largest, request }: Consumer): boolean {
  return largest.task.oomScoreAdj === GUARANTEED_ADJ && !request;
}

function describeConsumer(consumer: Consumer, totalBytes: number, victim: LoggedProcess | undefined): string {
  const { largest, count, bytes, isLowerBound } = consumer;
  const held = `held ${isLowerBound ? "at least " : ""}${formatBytes(bytes)} of ${formatBytes(totalBytes)}`;
  const usage =
    count === 1
      ? `${describeRow(largest)} ${held}.`
      : `${count} processes with oom_score_adj ${largest.task.oomScoreAdj} ${held}. The largest of them was ${describeRow(largest)}${largest === victim ? "" : ", which was not the victim"}.`;
  return `${usage} ${describeRemedy(consumer)}`;
}

function describeRemedy(consumer: Consumer): string {
  const { largest, count, request } = consumer;
  const adj = largest.task.oomScoreAdj;
  if (mayBeGuaranteed(consumer))
    return `An oom_score_adj of ${adj} means a Guaranteed or node-critical pod. Check that the pod has a memory limit, and that the limit leaves room for the rest of the node.`;
  if (!request) return `Limit the memory of ${count === 1 ? "that process" : "those processes"}, or add memory.`;
  const [owner, containers] =
    count === 1 ? ["Its container", "that container"] : ["Their containers", "those containers"];
  const implied = request.bytes === 0 ? "no memory request" : `a request of at most ${formatBytes(request.bytes)}`;
  const requested = request.isFromManifests
    ? `${owner} requested ${request.bytes === 0 ? "no memory" : `at most ${formatBytes(request.bytes)}`}.`
    : `For a container, an oom_score_adj of ${adj} means ${implied}.`;
  return `${requested} Give ${containers} a memory limit, and a request that matches the real usage.`;
}
