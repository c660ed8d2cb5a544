import { z } from "zod";
import { KiB } from "../util/quantity.ts";

export const kernelSchema = z.object({ pageBytes: z.number(), cpus: z.number() });
export type Kernel = z.infer<typeof kernelSchema>;

/** The kernel that a true-size trial has. */
export const REFERENCE_KERNEL: Kernel = { pageBytes: 4 * KiB, cpus: 1 };

/**
 * A stress process binds itself to one CPU before it grows. The other three allow for CPUs on which it ran while it
 * started.
 */
const MOST_CPUS_VISITED = 4;

/** The kernel's `oom_badness`, in pages. It divides the total first, so one unit of oom_score_adj is a whole number of pages. */
export function badness(usedPages: number, oomScoreAdj: number, totalPages: number): number {
  return usedPages + oomScoreAdj * Math.floor(totalPages / 1000);
}

/** What /proc/PID/oom_score shows for a badness in pages: from Linux 5.9, and before it. */
export function oomScoresOf(badnessPages: number, totalPages: number): [number, number] {
  const thousandths = Math.trunc((badnessPages * 1000) / totalPages);
  return [Math.trunc(((1000 + thousandths) * 2) / 3), Math.max(0, thousandths)];
}

/** Two processes each have three resident counters: anonymous, file and shared. */
const COUNTERS_OF_TWO_PROCESSES = 6;

/**
 * How far the kernel can misjudge the gap between two processes. Every CPU that a process has run on may hold one batch
 * of each of its counters that is not yet added to the total.
 */
export function countingErrorBytes(
  { pageBytes, cpus }: Kernel,
  cpusVisited: number = MOST_CPUS_VISITED,
  counters: number = COUNTERS_OF_TWO_PROCESSES,
): number {
  const batchPages = Math.max(32, 2 * cpus);
  return counters * batchPages * Math.min(cpus, cpusVisited) * pageBytes;
}
