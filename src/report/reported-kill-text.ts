import type { ExplainedKill } from "../analysis/explain/kubernetes/explain-reported.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import type { Paint } from "./text.ts";

export function renderReportedKill(kill: ExplainedKill, paint: Paint): string {
  const { reason, namespace, pod, container, node, time, cannotTell, command } = kill;
  const subject = [namespace, pod, container].filter(Boolean).join("/");
  const where = [node && `on ${node}`, time].filter(Boolean).join(", ");
  const entries = [
    ["killer", describeKiller(kill)],
    ...listFigures(kill),
    ["cannot tell", cannotTell],
    ["to find out", command],
  ];
  return [
    `${paint(`${reason}${subject && `: ${subject}`}`, "bold")}${where && paint(` (${where})`)}`,
    "",
    ...entries.flatMap(([label = "", text]) =>
      label && text ? `  ${paint(label.padEnd(13), "dim")}${paint(text)}` : [],
    ),
    "",
  ].join("\n");
}

function describeKiller({ killer, resource, container, process }: ExplainedKill): string {
  if (killer === "kubelet")
    return `the kubelet evicted the pod${resource ? `, since the node was low on ${resource}` : ""}. oom_score_adj plays no part in that`;
  if (process) return `the kernel's OOM killer killed ${process.name}, pid ${process.pid}`;
  return `the kernel's OOM killer killed a process${container ? ` of container ${container}` : ""}`;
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
  return [[kill.killer === "kernel" ? "container" : "pod", facts.join(", ")], ...usages, ["node", node.join(", ")]];
}
