import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { writeNewFiles } from "../host/new-files.ts";
import { VERSION } from "../host/version.ts";
import { readTextFile } from "../input/text-file.ts";
import { softwareOf } from "../plan/node-config.ts";
import type { Cell } from "../plan/plan.ts";
import { InputError, messageOf } from "../util/errors.ts";
import { toJson } from "../util/json.ts";
import { type Evidence, evidenceSchema } from "./evidence.ts";
import { FORMAT_VERSION, headerSchema, type RunHeader, requireReadableVersion } from "./run-format.ts";
import { evidenceFromFormat1, headerFromFormat1 } from "./run-format-1.ts";

export type StoredTrial = {
  number: number;
  /** Relative to the run folder. */
  kernelLogPath: string;
} & ({ evidence: Evidence; damage?: undefined } | { evidence?: undefined; damage: string });

const HEADER_FILE = "run.json";
const EVIDENCE_FILE = "evidence.json";
const KERNEL_LOG_FILE = "kernel.log";
const DEFAULT_PARENT = "runs";

/** The record of a run. Verdicts are always derived from it, never read from it. */
export class RunFolder {
  readonly directory: string;
  readonly header: RunHeader;

  private constructor(directory: string, header: RunHeader) {
    this.directory = directory;
    this.header = header;
  }

  static async create(
    out: string | undefined,
    intent: Omit<RunHeader, "oomlabVersion" | "createdAt">,
  ): Promise<RunFolder> {
    const header = {
      oomlabVersion: VERSION,
      createdAt: new Date().toISOString(),
      ...intent,
    };
    try {
      const directory = out ?? (await makeDefaultFolder());
      if (existsSync(directory) && (await readdir(directory)).length > 0)
        throw new Error("it is not empty, and oomlab overwrites nothing");
      await writeNewFiles(directory, [[HEADER_FILE, toJson({ formatVersion: FORMAT_VERSION, ...header })]]);
      return new RunFolder(directory, header);
    } catch (error) {
      throw new InputError(`cannot use ${out ?? DEFAULT_PARENT} for the run folder: ${messageOf(error)}`);
    }
  }

  static async open(directory: string): Promise<RunFolder> {
    const path = join(directory, HEADER_FILE);
    if (!isRunFolder(directory)) throw new InputError(`${directory} is not a run folder: it has no ${HEADER_FILE}`);
    return new RunFolder(directory, await readJson(path, [headerFromFormat1, headerSchema]));
  }

  /** Returns the path of the kernel's log within the folder. */
  async addTrial(cell: Cell, number: number, evidence: Evidence): Promise<string> {
    const { kernelLog, ...record } = evidence;
    const folder = this.#trialFolder(cell, number);
    await mkdir(join(this.directory, folder), { recursive: true });
    await this.write(`${folder}/${KERNEL_LOG_FILE}`, kernelLog);
    // Written last, so that a trial is either there whole or not at all.
    await this.write(`${folder}/${EVIDENCE_FILE}`, toJson({ formatVersion: FORMAT_VERSION, ...record }));
    return `${folder}/${KERNEL_LOG_FILE}`;
  }

  async readTrials(cell: Cell): Promise<StoredTrial[]> {
    const trials: StoredTrial[] = [];
    for (const number of await this.#trialNumbers(cell)) {
      const folder = this.#trialFolder(cell, number);
      const evidencePath = join(this.directory, folder, EVIDENCE_FILE);
      if (!existsSync(evidencePath)) continue;
      const kernelLogPath = `${folder}/${KERNEL_LOG_FILE}`;
      try {
        const kernelLog = await readTextFile(join(this.directory, kernelLogPath));
        trials.push({
          number,
          evidence: {
            ...(await readJson(evidencePath, [evidenceFromFormat1(softwareOf(cell)), evidenceSchema])),
            kernelLog,
          },
          kernelLogPath,
        });
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        // People publish reports, so this does not say where the folder was.
        trials.push({ number, damage: error.message.replaceAll(join(this.directory, folder), folder), kernelLogPath });
      }
    }
    return trials;
  }

  /** Undoes `create`. A folder that holds any other file is kept. */
  async discard(): Promise<void> {
    await rm(join(this.directory, HEADER_FILE));
    await rmdir(this.directory).catch(() => {});
  }

  hasTrials(): boolean {
    return existsSync(join(this.directory, "trials"));
  }

  write(relativePath: string, content: string): Promise<void> {
    return writeFileAtomic(join(this.directory, relativePath), content);
  }

  #cellFolder(cell: Cell): string {
    const slug = (name: string): string => name.replace(/[^A-Za-z0-9]+/g, "-").slice(0, 40);
    return `trials/${this.header.cells.indexOf(cell) + 1}-${slug(cell.workload)}-${slug(cell.formula)}`;
  }

  #trialFolder(cell: Cell, number: number): string {
    return `${this.#cellFolder(cell)}/${number}`;
  }

  async #trialNumbers(cell: Cell): Promise<number[]> {
    const directory = join(this.directory, this.#cellFolder(cell));
    const names = existsSync(directory) ? await readdir(directory) : [];
    return names
      .filter((name) => /^\d+$/.test(name))
      .map(Number)
      .sort((a, b) => a - b);
  }
}

export function isRunFolder(directory: string): boolean {
  return existsSync(join(directory, HEADER_FILE));
}

export async function makeDefaultFolder(): Promise<string> {
  await mkdir(DEFAULT_PARENT, { recursive: true });
  return mkdtemp(join(DEFAULT_PARENT, `${new Date().toISOString().slice(0, 19).replaceAll(":", "-")}-`));
}

/** Evidence of format 1 names no version. A resumed run may have files of both. */
const versionSchema = z.object({ formatVersion: z.int().positive().default(1) });

/** `schemas` has one for each format version, from 1. */
async function readJson<Value>(path: string, schemas: readonly z.ZodType<Value>[]): Promise<Value> {
  const text = await readTextFile(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${path} is damaged or cut short: ${messageOf(error)}`);
  }
  const parse = <Result>(schema: z.ZodType<Result>): Result => {
    const { data, error } = schema.safeParse(value);
    if (error)
      throw new InputError(`${path} is damaged at ${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
    return data;
  };
  const { formatVersion } = parse(versionSchema);
  requireReadableVersion(path, formatVersion, schemas.length);
  return parse(schemas[formatVersion - 1] ?? z.never());
}
