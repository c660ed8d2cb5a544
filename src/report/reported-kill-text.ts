import type { ExplainedKill } from "../analysis/explain/kubernetes/explain-reported.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import type { Paint } from "./text.ts";

const MOST_RANKED_SHOWN = 8;

export function renderReportedKill(kill: ExplainedKill, paint: Paint): string {
  const { reason, namespace, pod, container, node, time, cannotTell, command } = kill;
  const subject = [namespace, pod, container].filter(Boolean).join("/") || kill.containerId?.slice(0, 13) || kill.unit;
  const title = `${kill.isCertain === false ? "Possibly " : ""}${reason}${subject ? `: ${subject}` : ""}`;
  const where = [node && `on ${node}`, time].filter(Boolean).join(", ");
  const entries = [
    kill.killer ? ["killer", describeKiller(kill)] : ["pressure", describePressure(kill)],
    ...listFigures(kill),
    ["cannot tell", cannotTell],
    ["to find out", command],
  ];
  return [
    `${paint(title, "bold")}${where && paint(` (${where})`)}`,
    "",
    ...entries.flatMap(([label = "", text]) =>
      label && text ? `  ${paint(label.padEnd(13), "dim")}${paint(text)}` : [],
    ),
    "",
  ].join("\n");
}

function describeKiller(kill: ExplainedKill): string {
  const { killer, reason, container, containerId, unit, process, isCertain } = kill;
  if (killer === "kubelet")
    return `the kubelet ${isCertain ? "evicted" : "tried to evict"} the pod${describeShortage(kill)}. oom_score_adj plays no part in that`;
  const name = container ?? containerId?.slice(0, 13);
  const owner = name ? `container ${name}` : unit ? `unit ${unit}` : undefined;
  if (killer === "systemd-oomd") return `systemd-oomd, not the kernel, killed the processes of ${owner ?? "a unit"}`;
  const killed = `the kernel's OOM killer ${killer === "unknown" ? "or systemd-oomd " : ""}${isCertain ? "" : "possibly "}killed`;
  if (process) return `${killed} ${process.name}, pid ${process.pid}`;
  if (reason === "InitOOMKilled")
    return `${killed} the runtime's init process while it started ${owner ?? "a container or the pod's sandbox"}`;
  if (reason === "ExecOOMKilled")
    return `${killed} a process that an exec or a probe started in ${owner ?? "a container"}`;
  return `${killed} a process${owner ? ` of ${owner}` : ""}`;
}

function describeShortage({ resource, storageLimit }: ExplainedKill): string {
  if (!storageLimit) return resource ? `, since the node was low on ${resource}` : "";
  const { of, name, bytes } = storageLimit;
  const passed = {
    emptyDir: `its emptyDir volume ${name} passed its sizeLimit`,
    container: `container ${name} passed its ephemeral-storage limit`,
    pod: "the pod passed its total ephemeral-storage limit",
  }[of];
  return `, since ${passed}${bytes === undefined ? "" : ` of ${formatBytes(bytes)}`}`;
}

function describePressure({ reason, resource, conditions = [] }: ExplainedKill): string {
  if (reason === "EvictionThresholdMet")
    return `the node passed an eviction threshold, and the kubelet tried to reclaim ${resource ?? "a resource"}`;
  if (reason === "NodePressure") return `the kubelet reported ${conditions.join(" and ")} on the node`;
  const cause =
    reason === "Rejected" ? `the node had ${conditions.join(" and ")}` : "its memory request did not fit on the node";
  return `the kubelet rejected the pod, since ${cause}. The pod did not start, so it was not killed`;
}

function listFigures(kill: ExplainedKill): [label: string, text: string][] {
  const { requestBytes, limitBytes, hasNoLimit, qos, restarts, thresholdBytes, availableBytes, containers = [] } = kill;
  const labelled = (bytes: number | undefined, label: string): string[] =>
    bytes === undefined ? [] : [`${label} ${formatBytes(bytes)}`];
  const facts = [
    ...labelled(requestBytes, "request"),
    ...(hasNoLimit ? ["no memory limit"] : labelled(limitBytes, "limit")),
    ...(qos ? [qos] : []),
    ...(restarts ? [plural(restarts, "restart")] : []),
  ];
  const usages = containers.map(({ name, usageBytes, requestBytes: request }): [string, string] => {
    const size = (bytes: number | undefined): string =>
      bytes === undefined ? "an unknown amount" : formatBytes(bytes);
    return [
      "usage",
      `${name} used ${size(usageBytes)} ${request === 0 ? "with no request" : `on a request of ${size(request)}`}`,
    ];
  });
  const node = [...labelled(availableBytes, "available"), ...labelled(thresholdBytes, "threshold")];
  const { limits = [], ranking = [] } = kill;
  const hidden = ranking.length - MOST_RANKED_SHOWN;
  return [
    [kill.killer === "kernel" ? "container" : "pod", facts.join(", ")],
    ["limits", limits.map((one) => `${one.container} ${formatBytes(one.limitBytes)}`).join(", ")],
    ...usages,
    ["node", node.join(", ")],
    ["ranking", [...ranking.slice(0, MOST_RANKED_SHOWN), ...(hidden > 0 ? [`and ${hidden} more`] : [])].join(", ")],
  ];
}
