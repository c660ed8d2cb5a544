import { modelAgrees } from "../kernel-log/rank-tasks.ts";
import { countingErrorBytes, REFERENCE_KERNEL } from "../model/badness.ts";
import { roundUp } from "../model/numbers.ts";
import { effectiveMemoryLimit } from "../model/pod.ts";
import { formatBytes, MiB } from "../model/quantity.ts";
import { BEST_EFFORT_SCORE, GUARANTEED_SCORE, isBurstableScore } from "../model/score.ts";
import { impliedRequest } from "./implied-request.ts";
import { type Row, type Scene, soleContainer } from "./scene.ts";
import { bytesOf } from "./usage-bounds.ts";

/** A kill that frees less than this share of the total is soon followed by another. */
const NEGLIGIBLE_SHARE = 0.001;
/** A process that holds less is not why memory ran out. */
const CULPABLE_SHARE = 0.05;

/** Only what follows from the report's own numbers. */
export function advise(scene: Scene): string[] {
  const { event, place, rows, victim } = scene;
  const totalBytes = event.totalPages && event.pageSize ? event.totalPages * event.pageSize : null;
  if (event.isForced) return ["This kill was forced, as by SysRq-F. Memory had not run out."];
  if (totalBytes === null || rows.length === 0) {
    return [
      "Collect the whole report, from `invoked oom-killer` to `Killed process`: `journalctl -k` or `dmesg` on the node.",
    ];
  }
  if (place === "container" || place === "pod" || place === "cgroup") {
    const heldBytes = bytesOf(rows);
    const rest =
      event.tableIsComplete && heldBytes < totalBytes / 2
        ? " Most of it was no process's: look for files in memory-backed volumes."
        : "";
    return [
      `Raise the limit of ${formatBytes(totalBytes)}, or use less: the listed processes held ${formatBytes(heldBytes)}.${rest}`,
    ];
  }
  const largest = rows.reduce((best, row) => (row.bytes > best.bytes ? row : best));
  const freedLittle = victim.row && victim.row.bytes < totalBytes * NEGLIGIBLE_SHARE && largest !== victim.row;
  return [
    ...(freedLittle
      ? [
          `The victim held only ${formatBytes(victim.row?.bytes ?? 0)}. The largest candidate was ${describe(largest)}, with ${formatBytes(largest.bytes)}.`,
        ]
      : []),
    ...adviseOnRequest(scene),
    ...(victim.podUid === null && victim.row && largest.bytes >= totalBytes * CULPABLE_SHARE
      ? [
          `Add memory, or bound ${describe(largest)}, which held ${formatBytes(largest.bytes)} of ${formatBytes(totalBytes)}.`,
        ]
      : []),
  ];
}

/** The request at which today's formula would have ranked the victim behind the next process. */
function adviseOnRequest({ event, rows, victim, capacityBytes }: Scene): string[] {
  const { row } = victim;
  if (!row || victim.podUid === null || !modelAgrees(event)) return [];
  const score = row.task.oomScoreAdj;
  if (victim.qos === "Guaranteed")
    return ["No request would have helped: a Guaranteed pod already has the lowest score that the kubelet gives."];
  if (score !== BEST_EFFORT_SCORE && !isBurstableScore(score)) return [];
  if ((victim.qos === "BestEffort") !== (score === BEST_EFFORT_SCORE))
    return [`No request would have helped: the victim's score of ${score} was not the kubelet's.`];
  const rival = rows.find(({ task }) => task.oomScoreAdj !== score || task.name !== row.task.name);
  if (!rival) return [];

  const errorPages = countingErrorBytes(REFERENCE_KERNEL) / REFERENCE_KERNEL.pageBytes;
  const neededScore = Math.min(
    999,
    score - Math.floor((row.points - rival.points + errorPages) / Math.floor((event.totalPages ?? 0) / 1000)) - 1,
  );
  if (!isBurstableScore(neededScore)) {
    const remedy =
      neededScore >= GUARANTEED_SCORE ? "Make its pod Guaranteed." : "Nor would a Guaranteed pod: it must use less.";
    return [`No Burstable request would have ranked the victim behind ${describe(rival)}. ${remedy}`];
  }
  const leastBytes = impliedRequest(neededScore, capacityBytes)?.least;
  const request =
    leastBytes === undefined
      ? `${(1000 - neededScore) / 10}% of the node's memory`
      : `${roundUp(Math.max(1, leastBytes), MiB) / MiB}Mi`;
  const known = soleContainer(victim.fits);
  const limitBytes = known && effectiveMemoryLimit(known.pod, known.container);
  const andLimit = limitBytes && (leastBytes ?? 0) > limitBytes ? ", with a limit at least as high," : "";
  const proviso = rival.task.oomScoreAdj === score ? ", if that is in another container" : "";
  return [
    `A memory request of ${request} (score ${neededScore})${andLimit} would have ranked the victim behind ${describe(rival)}${proviso}.`,
  ];
}

function describe({ task, fits }: Row): string {
  const container = soleContainer(fits);
  return `${task.name} (pid ${task.pid}${container ? `, inferred to be ${container.id}` : ""})`;
}
