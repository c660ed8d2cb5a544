import { createHash, randomBytes } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { setTimeout } from "node:timers/promises";
import { ProgramError } from "../../host/programs.ts";
import { isRunning } from "../../host/scratch.ts";
import { docker, type Engine } from "./engine.ts";

export const KIND_LABEL = "io.x-k8s.kind.cluster";
export const OWNER_LABEL = "oomlab.owner";

const REMOVAL_TIMEOUT_MS = 180_000;
const REMOVAL_PAUSE_MS = 500;
const PID_NAMESPACE = "/proc/self/ns/pid";

/** Several machines and users can share an engine. A process id is meaningful only on the machine that it came from. */
const PLACE = createHash("sha256")
  .update([hostname(), homedir(), existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : ""].join("\n"))
  .digest("hex")
  .slice(0, 8);

/** A name for a cluster or a container that says which process it belongs to. */
export function makeOwnedName(): string {
  return `oomlab-${PLACE}-${process.pid}-${randomBytes(2).toString("hex")}`;
}

/** This is not cancelled by Ctrl-C, since it is needed most after one. */
export async function removeOwned(engine: Engine, name: string): Promise<void> {
  await removeContainers(engine, (owner) => owner === name);
}

/** Returns the names of the containers that it removed. */
export function removeAbandoned(engine: Engine): Promise<string[]> {
  return removeContainers(engine, (owner) => {
    const pid = new RegExp(`^oomlab-${PLACE}-(\\d+)-[0-9a-f]{4}$`).exec(owner)?.[1];
    return pid !== undefined && !isRunning(Number(pid));
  });
}

async function removeContainers(engine: Engine, isDue: (owner: string) => boolean): Promise<string[]> {
  const signal = AbortSignal.timeout(REMOVAL_TIMEOUT_MS);
  const format = `{{.Names}} {{.Label "${KIND_LABEL}"}}{{.Label "${OWNER_LABEL}"}}`;
  const removed = new Set<string>();
  for (;;) {
    const listing = await docker(engine, ["ps", "--all", "--filter", "name=oomlab-", "--format", format], signal);
    const names = listing.split("\n").flatMap((line) => {
      const [name = "", owner = ""] = line.split(" ");
      return isDue(owner) ? [name] : [];
    });
    for (const name of names) removed.add(name);
    try {
      if (names.length > 0) await docker(engine, ["rm", "--force", "--volumes", ...names], signal);
      return [...removed];
    } catch (error) {
      // The engine removes a container that was started with --rm as soon as its run is killed.
      if (!(error instanceof ProgramError && error.output.includes("already in progress"))) throw error;
      await setTimeout(REMOVAL_PAUSE_MS);
    }
  }
}
