import { formatBytes } from "../../../util/quantity.ts";
import type { ReportedKill } from "./reported-kill.ts";

export interface ExplainedKill extends ReportedKill {
  /** What the text leaves open, if anything. */
  cannotTell: string | null;
  /** The one command that would tell. */
  command: string | null;
}

type OpenQuestion = Pick<ExplainedKill, "cannotTell" | "command">;

const NAME = /^[a-z0-9][a-z0-9.-]*$/i;

export function explainReported(kill: ReportedKill): ExplainedKill {
  const explain = { kernel: ofKernel, unknown: ofSystemd, "systemd-oomd": ofSystemd, kubelet: ofKubelet };
  return { ...kill, ...(kill.killer ? explain[kill.killer] : ofPressure)(kill) };
}

/** A name from a paste goes into a command only if a shell would leave it alone. */
function nameOr(placeholder: string, name: string | undefined): string {
  return name !== undefined && NAME.test(name) ? name : placeholder;
}

function ofKernel({ reason, node, limitBytes, hasNoLimit, isCertain }: ReportedKill): OpenQuestion {
  const command = `ssh ${nameOr("NODE", node)} journalctl -k | oomlab explain -`;
  if (!isCertain)
    return {
      command,
      cannotTell: "whether the OOM killer took this process. runc saw only that the cgroup's count of OOM kills rose",
    };
  if (reason === "TaskOOM" || reason === "UnitOOMKilled")
    return { command, cannotTell: "which process died, and whether a cgroup reached its limit or the node ran out" };
  if (reason === "InitOOMKilled" && !hasNoLimit)
    return {
      command,
      cannotTell:
        "which limit was reached. The usual cause is a memory limit too low for the runtime to start, so check its number and unit: 128m means 0.128 bytes, not 128Mi",
    };
  if (reason === "SystemOOM")
    return {
      command,
      cannotTell:
        "which container it was, and whether the whole node ran out: some kubelets use this same message for a kill at a container's limit",
    };
  if (hasNoLimit)
    return {
      command,
      cannotTell:
        "why it was chosen, and whether the node or a cgroup above the container ran out. It has no limit of its own",
    };
  const limit = limitBytes === undefined ? "a limit of its own" : `its own limit of ${formatBytes(limitBytes)}`;
  return {
    command,
    cannotTell: `whether it reached ${limit} or the node ran out, and how much it used. Kubernetes reports OOMKilled in both cases`,
  };
}

function ofSystemd({ killer, node }: ReportedKill): OpenQuestion {
  const journal = `ssh ${nameOr("NODE", node)} journalctl`;
  return killer === "unknown"
    ? {
        command: `${journal} -b | oomlab explain -`,
        cannotTell: "whether the kernel or systemd-oomd killed it, and where memory ran out",
      }
    : { command: `${journal} -u systemd-oomd`, cannotTell: "which other cgroups systemd-oomd considered" };
}

function ofKubelet({ resource, namespace, pod, node, ranking }: ReportedKill): OpenQuestion {
  const describe = `kubectl describe pod ${nameOr("POD", pod)}${namespace ? ` -n ${nameOr("NAMESPACE", namespace)}` : ""} | oomlab explain -`;
  if (resource === undefined)
    return { command: describe, cannotTell: "why the kubelet evicted the pod, and what the pod used" };
  if (resource !== "memory") return { command: null, cannotTell: null };
  if (ranking) return { command: describe, cannotTell: "how much memory each pod used" };
  return { command: evictionLogOf(node), cannotTell: "how the other pods ranked, and which of them filled the node" };
}

function ofPressure({ reason, node }: ReportedKill): OpenQuestion {
  return reason === "OutOfmemory"
    ? {
        command: `kubectl describe node ${nameOr("NODE", node)}`,
        cannotTell: "which pods had requested the node's memory",
      }
    : { command: evictionLogOf(node), cannotTell: "what filled the node, and which pods the kubelet evicted, if any" };
}

function evictionLogOf(node: string | undefined): string {
  return `ssh ${nameOr("NODE", node)} journalctl -u kubelet -g eviction | oomlab explain -`;
}
