import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Cleanup } from "../host/cleanup.ts";
import { isRunning } from "../host/scratch.ts";
import { InputError, MachineError, messageOf } from "../util/errors.ts";

const LOCK_NAME = /^process-(\d+)-\d*\.lock$/;
/** Positions in /proc/PID/stat, counted from the field after the command's name. */
const STATE_FIELD = 0;
const START_TIME_FIELD = 19;

/**
 * Refuses a run folder in which another process on this machine is running trials.
 * Each process creates its own lock file before it looks for others, so two that start together cannot both proceed.
 */
export async function lockRunFolder(directory: string): Promise<Cleanup> {
  const ownName = await lockNameOf(process.pid);
  await writeFile(join(directory, ownName), "").catch((error: unknown) => {
    throw new MachineError(`cannot lock the run folder ${directory}: ${messageOf(error)}`);
  });
  await using lock = new Cleanup();
  lock.defer(() => rm(join(directory, ownName), { force: true }));
  for (const name of await readdir(directory)) {
    const pid = Number(LOCK_NAME.exec(name)?.[1]);
    if (!pid || name === ownName) continue;
    if (isRunning(pid) && name === (await lockNameOf(pid)))
      throw new InputError(
        `another oomlab run (process ${pid}) is using ${directory}. Wait for that run to end, or stop it with: kill ${pid}`,
      );
    await rm(join(directory, name), { force: true });
  }
  return lock.move();
}

/** On Linux the name includes the start time, so a later process with the same id does not keep a dead run's lock alive. */
async function lockNameOf(pid: number): Promise<string> {
  const stat = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const isZombie = fields[STATE_FIELD] === "Z";
  return `process-${pid}-${isZombie ? "" : (fields[START_TIME_FIELD] ?? "")}.lock`;
}
