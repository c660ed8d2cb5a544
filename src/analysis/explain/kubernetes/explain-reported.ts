import { formatBytes } from "../../../util/quantity.ts";
import type { ReportedKill } from "./reported-kill.ts";

export interface ExplainedKill extends ReportedKill {
  /** What the text leaves open, if anything. */
  cannotTell: string | null;
  /** The one command that would tell. */
  command: string | null;
}

const NAME = /^[a-z0-9][a-z0-9.-]*$/i;

export function explainReported(kill: ReportedKill): ExplainedKill {
  return { ...kill, ...(kill.killer === "kernel" ? ofKernel(kill) : ofKubelet(kill)) };
}

/** A name from a paste goes into a command only if a shell would leave it alone. */
function nameOr(placeholder: string, name: string | undefined): string {
  return name !== undefined && NAME.test(name) ? name : placeholder;
}

function ofKernel({
  reason,
  node,
  limitBytes,
  hasNoLimit,
}: ReportedKill): Pick<ExplainedKill, "cannotTell" | "command"> {
  const command = `ssh ${nameOr("NODE", node)} journalctl -k | oomlab explain -`;
  if (reason === "SystemOOM")
    return {
      command,
      cannotTell:
        "which container it was, and whether the whole node ran out: some kubelets also report a kill at a container's limit so",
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
    cannotTell: `whether it reached ${limit} or the node ran out, and what it used then. OOMKilled reads the same for both`,
  };
}

function ofKubelet({ resource, namespace, pod, node }: ReportedKill): Pick<ExplainedKill, "cannotTell" | "command"> {
  if (resource === undefined) {
    const command = `kubectl describe pod ${nameOr("POD", pod)}${namespace ? ` -n ${nameOr("NAMESPACE", namespace)}` : ""} | oomlab explain -`;
    return { command, cannotTell: "what the node was short of, and what the pod used" };
  }
  if (resource !== "memory") return { command: null, cannotTell: null };
  return {
    command: `ssh ${nameOr("NODE", node)} journalctl -u kubelet -g eviction`,
    cannotTell: "how the other pods ranked, and which of them filled the node",
  };
}
