import type { Say } from "../../input/diagnostics.ts";
import { openInput, STANDARD_INPUT } from "../../input/text-file.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { readKernelLog } from "../../kernel/log/read-log.ts";
import { chooseKubernetesVersion } from "../../kubernetes/kubelet-version.ts";
import { readUsageOption } from "../../manifests/usage/usage-option.ts";
import { InputError } from "../../util/errors.ts";
import { type Incident, toIncident } from "./incident.ts";
import { type ExplainedKill, explainReported } from "./kubernetes/explain-reported.ts";
import { KubernetesEvidence } from "./kubernetes/kubernetes-evidence.ts";
import { describeNoKill } from "./no-kill.ts";
import { readNodeManifests } from "./node-manifests.ts";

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
  const evidence = new KubernetesEvidence();
  const reading = await readKernelLog(chunks, (block) => evidence.add(block));
  if (reading.content === "empty") throw new InputError(`${name} is empty`);
  if (reading.content === "binary")
    throw new InputError(`${name} is not text. Unpack it, or print a journal with journalctl -k --file`);
  if (event !== undefined && event > reading.events.length)
    throw new InputError(`--event ${event}: ${name} has ${reading.events.length}`);

  const findManifests = await readNodeManifests({ paths: manifests, usage: await readUsageOption(usage) }, choice, say);
  // The kernel's own report of a kill says all that a SystemOOM does.
  const hasReport = reading.events.some(({ tasks }) => tasks.length > 0);
  const reported = (await evidence.end())
    .filter(({ reason }) => reason !== "SystemOOM" || !hasReport)
    .map(explainReported);
  return {
    events: event === undefined ? reading.events : reading.events.slice(event - 1, event),
    reported,
    noKill: describeNoKill(name, reading, reported),
    incidentOf: (one) => toIncident(one, findManifests(one), nodeMemory),
  };
}
