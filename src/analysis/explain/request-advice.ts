import { modelAgrees } from "../../kernel/log/rank-tasks.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { BEST_EFFORT_ADJ, GUARANTEED_ADJ, isBurstableAdj, oomScoreAdjOf } from "../../kubernetes/oom-score-adj.ts";
import { effectiveMemoryLimit } from "../../kubernetes/pod.ts";
import { applyChange, changeOfRequest, findSmallestRequest } from "../../model/fix.ts";
import { lowest } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import {
  badnessWithAdj,
  describeRow,
  type Incident,
  type KnownContainer,
  kubeletAdjOf,
  type LoggedProcess,
  soleContainer,
} from "./incident.ts";
import { bytesOf, mostVictimBytes, rowsByAdj } from "./usage-bounds.ts";

/** For a node of unknown size, so that each MiB of a request is one thousandth of it. */
const NOMINAL_CAPACITY_BYTES = 1000 * MiB;

/** A change to the victim's container, with the oom_score_adj that each row would then have at the least. */
interface Change {
  /** Undefined on a node of unknown size. */
  requestBytes: number | undefined;
  adj: number;
  adjOf(row: LoggedProcess): number;
}

/** The smallest request at which today's formula would have ranked the victim behind another container's process. */
export function adviseOnRequest(incident: Incident): string[] {
  const { event, rows, victim } = incident;
  const { row } = victim;
  if (!row || victim.podUid === null || row !== rows[0]) return [];
  const adj = row.task.oomScoreAdj;
  if (victim.qos === "Guaranteed")
    return [
      "No request would have helped: a Guaranteed pod already has the lowest oom_score_adj that the kubelet gives.",
    ];
  if (adj !== BEST_EFFORT_ADJ && !isBurstableAdj(adj)) return [];
  if ((victim.qos === "BestEffort") !== (adj === BEST_EFFORT_ADJ))
    return [`No request would have helped: the victim's oom_score_adj of ${adj} was not set by the kubelet.`];

  // A request lowers every process of the container, so a row with the victim's oom_score_adj can overtake it only if it is another container's.
  const alike = (rowsByAdj(incident).get(adj) ?? []).filter((one) => one !== row);
  const overflows = bytesOf([row, ...alike]) > mostVictimBytes(incident);
  const strangers = rows.filter(({ task }) => task.oomScoreAdj !== adj);
  const sure = findRequest(incident, row, [...(overflows ? alike.slice(-1) : []), ...strangers]);
  if (sure) {
    const other = alike.includes(sure.other)
      ? "a process of another container with its oom_score_adj"
      : describeRow(sure.other);
    return [
      `${describeChange(incident, sure.change)} would have spared the victim, and the kernel would have killed ${other}.`,
    ];
  }
  const own = soleContainer(victim.fits);
  const open = alike.filter(({ fits }) => !own || !incident.manifestsCoverNode || fits.some(({ id }) => id !== own.id));
  const possible = findRequest(incident, row, open);
  if (possible) {
    return [
      `${describeChange(incident, possible.change)} would have spared the victim, but only if ${describeRow(possible.other)} is in another container. The kernel would have killed that process.`,
    ];
  }
  const [other] = strangers;
  if (!other || !modelAgrees(event)) return [];
  const guaranteed: Change = {
    requestBytes: undefined,
    adj: GUARANTEED_ADJ,
    adjOf: ({ fits, task }) => (fits.some(({ pod }) => pod === own?.pod) ? GUARANTEED_ADJ : task.oomScoreAdj),
  };
  const remedy = findNextVictim(incident, row, strangers, guaranteed)
    ? "Make its pod Guaranteed."
    : "A Guaranteed pod would not have helped either, so the container must use less memory.";
  return [`No Burstable request would have spared the victim. ${remedy}`];
}

function findRequest(
  incident: Incident,
  victim: LoggedProcess,
  others: readonly LoggedProcess[],
): { change: Change; other: LoggedProcess } | undefined {
  const nextVictimAt = (bytes: number): LoggedProcess | undefined =>
    findNextVictim(incident, victim, others, applyRequest(incident, bytes));
  const bytes = findSmallestRequest(0, incident.capacityBytes ?? NOMINAL_CAPACITY_BYTES, (one) =>
    Boolean(nextVictimAt(one)),
  );
  const other = bytes && nextVictimAt(bytes);
  return other ? { change: applyRequest(incident, bytes), other } : undefined;
}

/** `others` are highest first. */
function findNextVictim(
  { event, countingErrorPages }: Incident,
  victim: LoggedProcess,
  others: readonly LoggedProcess[],
  change: Change,
): LoggedProcess | undefined {
  const badnessAt = (row: LoggedProcess, adj: number): number => badnessWithAdj(event, row, adj);
  const bar = badnessAt(victim, change.adj) + countingErrorPages;
  return others.find((row) => row.badness > bar && badnessAt(row, change.adjOf(row)) > bar);
}

/** With the victim's pod known, all its containers are scored again: a request also moves sidecars and pod-level shares. */
function applyRequest({ victim, capacityBytes }: Incident, bytes: number): Change {
  const capacity = capacityBytes ?? NOMINAL_CAPACITY_BYTES;
  const adj = oomScoreAdjOf(legacy, "Burstable", { request: bytes, limit: undefined, capacity });
  const requestBytes = capacityBytes === null ? undefined : bytes;
  const own = soleContainer(victim.fits);
  if (!own || requestBytes === undefined) return { requestBytes, adj, adjOf: ({ task }) => task.oomScoreAdj };
  const pod = applyChange(own.pod, changeOfRequest(own.container.name, bytes));
  const adjAfter = (known: KnownContainer): number => {
    const container = pod.containers.find(({ name }) => name === known.container.name) ?? known.container;
    return kubeletAdjOf({ ...known, pod, container }, capacityBytes) ?? adj;
  };
  return {
    requestBytes,
    adj: adjAfter(own),
    adjOf: ({ task, fits }) =>
      lowest([task.oomScoreAdj, ...fits.filter((one) => one.pod === own.pod && one.id !== own.id).map(adjAfter)]),
  };
}

function describeChange({ victim }: Incident, { requestBytes, adj }: Change): string {
  const request = requestBytes === undefined ? `${(1000 - adj) / 10}% of the node's memory` : `${requestBytes / MiB}Mi`;
  const own = soleContainer(victim.fits);
  const limitBytes = own && effectiveMemoryLimit(own.pod, own.container);
  const provisos = [
    ...(limitBytes && (requestBytes ?? 0) > limitBytes ? ["a limit at least as high"] : []),
    ...(own?.pod.resources?.requests.memory ? ["a pod-level request that covers it"] : []),
  ];
  return `A memory request of ${request} (oom_score_adj ${adj})${provisos.length > 0 ? `, with ${provisos.join(" and ")},` : ""}`;
}
