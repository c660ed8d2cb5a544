import { type Pod, podNameOf, withDefaultRequests } from "../../kubernetes/pod.ts";
import { asNewPod } from "../../kubernetes/qos.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { equalProcesses, type Usage, usageBytesOf, type Workload, withCount } from "../../workload/workload.ts";
import { type Axis, CONTAINER_FIELDS, EVICTION_HARD, NODE_FIELDS, NODE_MEMORY } from "./axis.ts";
import type { Point } from "./sweep-result.ts";

const WRITING_ORDER = [...NODE_FIELDS, ...CONTAINER_FIELDS];

/** The workload with a point's values applied. The result may be a workload that no node could run. */
export function workloadAt(workload: Workload, axes: readonly Axis[], point: Point): Workload {
  let varied = workload;
  for (const field of WRITING_ORDER) {
    for (const [index, axis] of axes.entries()) {
      if (axis.field === field) varied = withValue(varied, axis, point[index] ?? axis.from);
    }
  }
  return varied;
}

export function variedPodNames(axes: readonly Axis[]): Set<string> {
  return new Set(axes.flatMap(({ containers }) => containers.map(podNameOf)));
}

function withValue(workload: Workload, { field, containers }: Axis, value: number): Workload {
  if (field === NODE_MEMORY) return { ...workload, nodeMemoryBytes: value };
  if (field === EVICTION_HARD) {
    const evictionHard = { ...workload.kubeletMemory?.evictionHard, "memory.available": value };
    return { ...workload, kubeletMemory: { ...workload.kubeletMemory, evictionHard } };
  }
  if (field === "request" || field === "limit") {
    const names = new Set(containers.map(podNameOf));
    // Replicas' containers all have one name.
    const name = containers[0]?.split("/")[1];
    const part = field === "request" ? "requests" : "limits";
    return {
      ...workload,
      pods: workload.pods.map((pod) => (names.has(pod.name) ? withMemory(asNewPod(pod), name, part, value) : pod)),
    };
  }
  const usage = new Map(workload.usage);
  let { processCounts } = workload;
  for (const id of containers) {
    const stated = usage.get(id);
    if (stated && field === "leakRate") usage.set(id, { ...stated, leakBytesPerSecond: value });
    else if (stated) usage.set(id, field === "usage" ? withSize(stated, value) : withCount(stated, value));
    else if (field === "usage") usage.set(id, equalProcesses(value, processCounts.get(id) ?? 1));
    else processCounts = new Map(processCounts).set(id, value);
  }
  return { ...workload, usage, processCounts };
}

function withMemory(pod: Pod, name: string | undefined, part: "requests" | "limits", memory: number): Pod {
  const containers = pod.containers.map((container) => {
    if (container.name !== name) return container;
    const { resources, isRequestTheLimit, ...rest } = container;
    const changed = { ...resources, [part]: { ...resources[part], memory } };
    const followsLimit = isRequestTheLimit && part === "limits";
    return { ...rest, resources: followsLimit ? { ...changed, requests: { ...changed.requests, memory } } : changed };
  });
  const mayGetDefault = part === "limits" || pod.resources !== undefined;
  return mayGetDefault ? withDefaultRequests({ ...pod, containers }) : { ...pod, containers };
}

/**
 * `totalBytes` is the size at the kill. Each process keeps its share of the total, and a process that bursts keeps its
 * starting size.
 */
function withSize({ workingSetBytes: _, ...usage }: Usage, totalBytes: number): Usage {
  const statedBytes = usageBytesOf(usage);
  const processes = usage.processes.map((spec) => {
    const burstBytes =
      usage.processes.length === 1
        ? Math.floor(totalBytes / spec.count)
        : Math.max(SMALLEST_PROCESS_BYTES, Math.floor((spec.burstBytes / statedBytes) * totalBytes));
    return { ...spec, bytes: spec.bytes < spec.burstBytes ? Math.min(spec.bytes, burstBytes) : burstBytes, burstBytes };
  });
  return { ...usage, processes };
}
