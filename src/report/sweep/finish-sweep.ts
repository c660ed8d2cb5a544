import { createReadStream, lstatSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import writeFileAtomic from "write-file-atomic";
import type { Sweep, SweepOptions } from "../../analysis/sweep/sweep.ts";
import type { SweepResult } from "../../analysis/sweep/sweep-result.ts";
import { isRunFolder } from "../../record/run-folder.ts";
import { InputError, messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { renderSweepPage } from "./page.ts";

const PAGE_FILE = "sweep.html";
const OPENING = /^<!doctype html>.{0,400}<title>oomlab sweep: /s;
const OPENING_BYTES = 1024;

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
    await writeFileAtomic(page, renderSweepPage(result));
  } catch (error) {
    // On a full disk, the first cause is the one to tell.
    return { result, interruption: interruption ?? error };
  }
  return { result: { ...result, page }, interruption };
}

/** The page may replace only an earlier one, and none that goes with a run's evidence. */
export async function requireRoomForPage(out: string | undefined): Promise<void> {
  if (out === undefined) return;
  if (out === "") throw new InputError("--out: give a folder");
  if (isRunFolder(out)) throw new InputError(`--out: ${out} is a run folder, whose reports must be of its own trials`);
  const path = join(out, PAGE_FILE);
  try {
    lstatSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return;
    throw new InputError(`--out: cannot use ${out}: ${messageOf(error)}`);
  }
  if (!OPENING.test(await text(createReadStream(path, { end: OPENING_BYTES })).catch(() => "")))
    throw new InputError(`${path} is not a page of oomlab's, so it stays. Choose another folder with --out`);
}
