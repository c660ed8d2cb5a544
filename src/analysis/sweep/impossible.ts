import { Diagnostics } from "../../input/diagnostics.ts";
import { fieldAt } from "../../input/field.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { containerId, type Pod, totalMemoryRequest } from "../../kubernetes/pod.ts";
import type { NamedPod } from "../../manifests/name-pods.ts";
import { findPodMistakes } from "../../manifests/pod-mistakes.ts";
import { whyNodeDoesNotFit } from "../../plan/fit.ts";
import { withOnly } from "../../plan/prediction/find-flips.ts";
import { formatBytes } from "../../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { listCandidates, overrunsLimit } from "../../workload/candidates.ts";
import { checkLimits } from "../../workload/limit-mistakes.ts";
import type { StatedUsage } from "../../workload/read-usage.ts";
import type { Workload } from "../../workload/workload.ts";
import type { Axis } from "./axis.ts";
import type { Point } from "./sweep-result.ts";
import { variedPodNames, workloadAt } from "./workload-at.ts";

/** Why a point could not exist: its file would be refused, or no such node could hold it. */
export function impossibilityTest(workload: Workload, axes: readonly Axis[]): (point: Point) => string | undefined {
  const names = variedPodNames(axes);
  const [own, others] = [true, false].map((isVaried) =>
    workload.pods.filter(({ name }) => names.has(name) === isVaried),
  );
  const ofOwnPods = { ...withOnly(own ?? [], workload), outside: [] };
  // The other pods are the same at every point, so they are added up once, and one pod requests for them all.
  const fixed = listCandidates(withOnly(others ?? [], workload), legacy);
  const overrunning = fixed.containers.filter(overrunsLimit);
  const allOthers: Pod = {
    name: "",
    containers: [],
    priority: 0,
    overheadMemoryBytes: totalMemoryRequest(others ?? []),
  };

  return (point) => {
    const varied = workloadAt(ofOwnPods, axes, point);
    for (const pod of varied.pods) {
      const mistake = findMistake(varied, pod);
      if (mistake) return mistake;
    }
    const listed = listCandidates(varied, legacy);
    const containers = [...listed.containers, ...overrunning];
    if (workload.domain === "container" && !containers.some(overrunsLimit))
      return "no container bursts past its own limit, which domain: container needs";
    const whole = { ...varied, pods: [...varied.pods, allOthers] };
    const groups = [...listed.groups, ...fixed.groups];
    return whyNodeDoesNotFit(whole, { containers, groups, statedGroups: groups }) ?? whyReservationDoesNotFit(whole);
  };
}

/** By the rules that a file is read with. */
function findMistake({ usage, domain }: Workload, pod: Pod): string | undefined {
  const [refused] = findPodMistakes(pod);
  if (refused) return `${pod.name}: the API server would refuse it, as ${refused.message}`;
  const stated = new Map<string, StatedUsage>();
  for (const container of pod.containers) {
    const id = containerId(pod, container);
    const own = usage.get(id);
    const tiny = own?.processes.find(({ burstBytes }) => burstBytes < SMALLEST_PROCESS_BYTES);
    if (tiny)
      return `${id}: each process would hold ${formatBytes(tiny.burstBytes)}, but a process takes at least ${formatBytes(SMALLEST_PROCESS_BYTES)}`;
    stated.set(id, { id, field: fieldAt(id, undefined), usage: own });
  }
  const diagnostics = new Diagnostics(() => {});
  // Of a pod's source, only the place to name in a message is read.
  const named = { pod, source: { specField: fieldAt(pod.name, undefined) } } as NamedPod;
  checkLimits([named], stated, domain, diagnostics);
  return diagnostics.mistakes[0];
}

function whyReservationDoesNotFit({ nodeMemoryBytes, reservedBytes, pods }: Workload): string | undefined {
  if (reservedBytes === 0) return undefined;
  const requestedBytes = totalMemoryRequest(pods);
  if (requestedBytes + reservedBytes <= nodeMemoryBytes) return undefined;
  return `the pods request ${formatBytes(requestedBytes)} and the Node keeps ${formatBytes(reservedBytes)} from them, so a node of ${formatBytes(nodeMemoryBytes)} would not admit them`;
}
