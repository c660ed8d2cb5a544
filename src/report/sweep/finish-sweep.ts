import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Sweep, SweepOptions } from "../../analysis/sweep/sweep.ts";
import type { SweepResult } from "../../analysis/sweep/sweep-result.ts";
import type { Context } from "../../util/progress.ts";
import { requireRoomForReports } from "../own-reports.ts";
import { renderSweepPage } from "./page.ts";

const PAGE_FILE = "sweep.html";
const OPENING = /^<!doctype html>.{0,400}<title>oomlab sweep: /s;

export interface FinishedSweep {
  result: SweepResult;
  /** What ended the run early. The result then covers the trials so far. */
  interruption?: unknown;
}

/** Confirms the flips if that was asked for, and writes the reports. */
export async function finishSweep(sweep: Sweep, options: SweepOptions, context: Context): Promise<FinishedSweep> {
  const { result, outcome } = options.confirm
    ? await (await import("../../analysis/sweep/confirm.ts")).confirmSweep(sweep, options, context)
    : { result: sweep.result, outcome: undefined };
  const { interruption } = outcome ? await (await import("../finish-run.ts")).finishRun(outcome) : {};
  const directory = result.run?.directory ?? options.out;
  if (directory === undefined) return { result };
  const page = join(directory, PAGE_FILE);
  try {
    await mkdir(directory, { recursive: true });
    await writeFileAtomic(page, renderSweepPage(result, sweep.workload));
  } catch (error) {
    // A full disk fails both the run and this write. The error of the run says more.
    return { result, interruption: interruption ?? error };
  }
  return { result: { ...result, page }, interruption };
}

/** The page may replace only an earlier one, and none that goes with a run's evidence. */
export async function requireRoomForPage(out: string | undefined): Promise<void> {
  if (out !== undefined) await requireRoomForReports(out, { [PAGE_FILE]: OPENING });
}
