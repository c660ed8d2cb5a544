import type { Say } from "../../input/diagnostics.ts";
import { openInput, STANDARD_INPUT } from "../../input/text-file.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { chooseKubernetesVersion } from "../../kubernetes/kubelet-version.ts";
import { readUsageOption } from "../../manifests/usage/usage-option.ts";
import { InputError } from "../../util/errors.ts";
import { type Incident, toIncident } from "./incident.ts";
import { type ExplainedKill, explainReported } from "./kubernetes/explain-reported.ts";
import { type Conclusion, concludeWithoutReport } from "./no-kill.ts";
import { readNodeManifests } from "./node-manifests.ts";
import { readEvidence } from "./read-evidence.ts";

export interface LogOptions {
  manifests?: string[];
  /** As `--usage` takes them, from before the kill. */
  usage?: string[];
  node?: string;
  nodeMemory?: number;
  event?: number;
}

export interface ExplainLogOptions extends LogOptions {
  /** A minor version, in place of the Node's `kubeletVersion`. */
  kubernetes?: string;
}

export interface OpenedLog {
  /** All of them, or the one that `--event` names. */
  events: OomEvent[];
  /** The kills that Kubernetes tells of. */
  reported: ExplainedKill[];
  /** A node's pressure, and the pods that it rejected. */
  pressure: ExplainedKill[];
  conclusion: Conclusion;
  /** What to tell the user if there are no events. */
  noKill: string;
  incidentOf(event: OomEvent): Incident;
}

export async function openLog(
  path: string,
  { manifests = [], usage = [], node, nodeMemory, event, kubernetes }: ExplainLogOptions,
  say: Say,
): Promise<OpenedLog> {
  if ([path, ...manifests, ...usage].filter((one) => one === STANDARD_INPUT).length > 1)
    throw new InputError(
      `the log and ${usage.includes(STANDARD_INPUT) ? "--usage" : "--manifests"} cannot both read standard input`,
    );
  if (usage.length > 0 && manifests.length === 0) throw new InputError("--usage needs --manifests");
  if (node !== undefined && manifests.length === 0) throw new InputError("--node needs --manifests");
  if (kubernetes !== undefined && manifests.length === 0) throw new InputError("--kubernetes needs --manifests");
  const choice = { node, kubernetesVersion: chooseKubernetesVersion(kubernetes) };
  const { name, chunks } = openInput(path, Infinity);
  const reading = await readEvidence(chunks);
  if (reading.content === "empty") throw new InputError(`${name} is empty`);
  if (reading.content === "binary")
    throw new InputError(`${name} is not text. Unpack it, or print a journal with journalctl -k --file`);
  if (event !== undefined && event > reading.events.length)
    throw new InputError(`--event ${event}: ${name} has ${reading.events.length}`);

  const findManifests = await readNodeManifests({ paths: manifests, usage: await readUsageOption(usage) }, choice, say);
  const explained = reading.reported.map(explainReported);
  const reported = explained.filter(({ killer }) => killer !== undefined);
  const { conclusion, message } = concludeWithoutReport(name, reading, reading.hints, explained);
  return {
    events: event === undefined ? reading.events : reading.events.slice(event - 1, event),
    reported,
    pressure: explained.filter(({ killer }) => killer === undefined),
    conclusion: reading.events.length > 0 ? "kill" : conclusion,
    noKill: message,
    incidentOf: (one) => toIncident(one, findManifests(one), nodeMemory),
  };
}
