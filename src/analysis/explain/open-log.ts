import { createReadStream } from "node:fs";
import type { Say } from "../../input/diagnostics.ts";
import { STANDARD_INPUT } from "../../input/text-file.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { readKernelLog } from "../../kernel/log/read-log.ts";
import { InputError, messageOf } from "../../util/errors.ts";
import { type Incident, toIncident } from "./incident.ts";
import { describeNoKill } from "./no-kill.ts";
import { readNodeManifests } from "./node-manifests.ts";

export interface LogOptions {
  manifests?: string[];
  node?: string;
  nodeMemory?: number;
  event?: number;
}

export interface OpenedLog {
  /** All of them, or the one that `--event` names. */
  events: OomEvent[];
  /** What to tell the user if there are none. */
  noKill: string;
  incidentOf(event: OomEvent): Incident;
}

export async function openLog(
  path: string,
  { manifests = [], node, nodeMemory, event }: LogOptions,
  say: Say,
): Promise<OpenedLog> {
  const isPiped = path === STANDARD_INPUT;
  if (isPiped && manifests.includes(STANDARD_INPUT))
    throw new InputError("the log and --manifests cannot both read standard input");
  if (node !== undefined && manifests.length === 0) throw new InputError("--node needs --manifests");
  const name = isPiped ? "standard input" : path;
  const reading = await readKernelLog(isPiped ? process.stdin : createReadStream(path)).catch((error: unknown) => {
    throw new InputError(`${name}: cannot read it: ${messageOf(error)}`);
  });
  if (reading.content === "empty") throw new InputError(`${name} is empty`);
  if (reading.content === "binary")
    throw new InputError(`${name} is not UTF-8 text. Unpack it, or print a journal with journalctl -k --file`);
  if (event !== undefined && event > reading.events.length)
    throw new InputError(`--event ${event}: ${name} has ${reading.events.length}`);

  const findManifests = await readNodeManifests(manifests, node, say);
  return {
    events: event === undefined ? reading.events : reading.events.slice(event - 1, event),
    noKill: describeNoKill(name, reading),
    incidentOf: (one) => toIncident(one, findManifests(one), nodeMemory),
  };
}
