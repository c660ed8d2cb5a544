import { bytesOf, type ReportedKill } from "./reported-kill.ts";

type Reader = (parts: (string | undefined)[], message: string) => ReportedKill;

const QUANTITY = "(\\d[\\d.]{0,20}?[a-zA-Z]{0,2})(?![\\w]|\\.\\d)";
const THRESHOLD = new RegExp(`Threshold quantity: ${QUANTITY}, available: ${QUANTITY}`);
const CONSUMER = new RegExp(
  `Container (\\S{1,63}) was using ${QUANTITY}, (?:request is|which exceeds its request of) ${QUANTITY}[,.]`,
  "g",
);
const STARTED_CONTAINER =
  /(?:failed to start container(?:d task)?|"StartContainer" for) "([a-z0-9-]{1,63})"|containerName="([a-z0-9-]{1,63})"/;
/** A unit's name stands right before systemd's message. */
const UNIT = /(?:^|[\s"])([^\s"]{1,255}\.(?:service|scope|slice)): (?:A process|The kernel|systemd-oomd|Failed with)/;
const CONTAINER_IN_CGROUP = /(?<!conmon)[-/]([0-9a-f]{64})(?:\.scope)?$/;
const RESOURCES: Record<string, string> = { MemoryPressure: "memory", PIDPressure: "pids" };

const evictedAtLimit = (of: "emptyDir" | "container" | "pod", name?: string, limit?: string): ReportedKill => ({
  killer: "kubelet",
  reason: "Evicted",
  resource: "ephemeral-storage",
  storageLimit: { of, name, bytes: bytesOf(limit) },
});
const inContainer: Reader = ([containerId]) => ({ killer: "kernel", reason: "TaskOOM", containerId });
const inUnit = (killer: ReportedKill["killer"], unit: string | undefined): ReportedKill => ({
  killer,
  reason: "UnitOOMKilled",
  unit,
  containerId: CONTAINER_IN_CGROUP.exec(unit ?? "")?.[1],
});
const atStart = (reason: ReportedKill["reason"], message: string, isCertain: boolean): ReportedKill => ({
  killer: "kernel",
  reason,
  isCertain,
  container: STARTED_CONTAINER.exec(message)?.slice(1).find(Boolean),
});

export function underPressure(reason: "Rejected" | "NodePressure", conditions: string[]): ReportedKill {
  return { reason, conditions, resource: conditions.map((one) => RESOURCES[one]).find(Boolean) };
}

/** Each program's own words, in every release. A pattern starts with fixed text, so that a long line costs little. */
const WORDINGS: [RegExp, Reader][] = [
  // The kubelet
  [
    /The node was low on resource: \[?([a-zA-Z][\w-]{0,40})/,
    ([resource = ""], message) => {
      // Before 1.10, a rejection had these words too.
      if (resource.endsWith("Pressure")) return underPressure("Rejected", [resource]);
      const [, threshold, available] = THRESHOLD.exec(message) ?? [];
      const containers = [...message.matchAll(CONSUMER)].map(([, name = "", usage, request]) => ({
        name,
        usageBytes: bytesOf(usage),
        requestBytes: bytesOf(request),
      }));
      const figures = { thresholdBytes: bytesOf(threshold), availableBytes: bytesOf(available) };
      return { killer: "kubelet", reason: "Evicted", resource, ...figures, containers };
    },
  ],
  [
    new RegExp(`Usage of EmptyDir volume "?([\\w.-]{1,63})"? exceeds the limit(?: "?${QUANTITY})?`),
    ([name, limit]) => evictedAtLimit("emptyDir", name, limit),
  ],
  [
    new RegExp(`Container ([\\w.-]{1,63}) exceeded its local ephemeral storage limit(?: "?${QUANTITY})?`),
    ([name, limit]) => evictedAtLimit("container", name, limit),
  ],
  [
    new RegExp(`Pod ephemeral local storage usage exceeds the total limit of containers(?: ${QUANTITY})?`),
    ([limit]) => evictedAtLimit("pod", undefined, limit),
  ],
  [
    /(?:The node had condition: |Failed to admit pod to node.{0,400}?nodeCondition"?[=:]"?|Failed to admit pod \S{1,400} - node has conditions: )\[?([\w ,"]{0,60}Pressure)/,
    ([conditions = ""]) => underPressure("Rejected", conditions.match(/\w+Pressure/g) ?? []),
  ],
  [/Node didn't have enough resource: memory/, () => ({ reason: "OutOfmemory", resource: "memory" })],
  [
    /(?:Node (\S{1,253}) status is now: |event="|Recording )NodeHas(InsufficientMemory|DiskPressure|InsufficientPID)/,
    ([node, state = ""]) => ({
      ...underPressure("NodePressure", [state.replace(/Insufficient(\w+)/, "$1Pressure")]),
      node,
    }),
  ],
  [
    /Attempting to reclaim (memory|ephemeral-storage|inodes|pids|nodefs\w*|imagefs\w*)/,
    ([resource]) => ({ reason: "EvictionThresholdMet", resource }),
  ],
  [
    /System OOM encountered(?:, victim process: (.{1,32}?), pid: (\d{1,7}))?/,
    ([name, pid]) => ({
      killer: "kernel",
      reason: "SystemOOM",
      process: name === undefined ? undefined : { name, pid: Number(pid) },
    }),
  ],
  // runc and crun
  [
    /container init was OOM-killed|OOM: the memory limit could be too low/,
    (_, message) => atStart("InitOOMKilled", message, true),
  ],
  [
    /\(possibly OOM-killed\)(?<=(?:OCI runtime|runc|container process|setns|process_linux\.go).{0,600})/,
    (_, message) =>
      atStart(/exec failed|setns|in container/.test(message) ? "ExecOOMKilled" : "InitOOMKilled", message, false),
  ],
  // containerd, Docker, and CRI-O's conmon
  [/TaskOOM event (?:&?(?:TaskOOM)?\{ContainerID|container_id): ?"?([0-9a-f]{12,64})/, inContainer],
  [/\/tasks\/oom \{"container_id":"([\w.-]{1,76})/, inContainer],
  [/container oom ([0-9a-f]{64})/, inContainer],
  [/"status":"oom","id":"([0-9a-f]{64})/, inContainer],
  [/topic="?\/tasks\/oom\b/, (_, message) => inContainer([/\bcontainer=([0-9a-f]{64})/.exec(message)?.[1]], message)],
  [/conmon ([0-9a-f]{12,64}) <\w{1,8}>: OOM (?:event )?received/, inContainer],
  // systemd
  [
    /A process of this unit has been killed by the OOM killer|The kernel OOM killer killed some processes in this unit/,
    (_, message) => inUnit("kernel", UNIT.exec(message)?.[1]),
  ],
  [
    /systemd-oomd killed (?:\d+|some) process\(es\) in this unit/,
    (_, message) => inUnit("systemd-oomd", UNIT.exec(message)?.[1]),
  ],
  [
    /Failed with result '+oom-kill'|failed \(Result: oom-kill\)/,
    (_, message) => inUnit("unknown", UNIT.exec(message)?.[1]),
  ],
  [
    /Killed \/(\S{1,600}) due to (?:memory|swap) (?:pressure|used)/,
    ([path = ""]) => inUnit("systemd-oomd", path.split("/").at(-1)),
  ],
];

/** Whatever `readMessage` knows must pass. */
export const MAY_BE_A_MESSAGE =
  /OOM|oom|low on resource|EmptyDir volume|ephemeral (?:local )?storage|Pressure|enough resource|NodeHasInsuff|Attempting to reclaim|Killed \//;

/** The message of an Event, a status or a log line. `start` is where its words begin. */
export function readMessage(message: string): { kill: ReportedKill; start: number } | undefined {
  for (const [pattern, read] of WORDINGS) {
    const match = pattern.exec(message);
    if (match) return { kill: read(match.slice(1), message), start: match.index };
  }
  return undefined;
}
