import type { CoreV1Event, V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import type { ContainerStatus } from "../../record/evidence.ts";
import { MachineError } from "../../util/errors.ts";

const HOPELESS_REASON = /^(CreateContainerConfigError|CreateContainerError|RunContainerError|InvalidImageName)$/;

export function containerStatusesOf(pod: V1Pod | undefined): V1ContainerStatus[] {
  return [...(pod?.status?.initContainerStatuses ?? []), ...(pod?.status?.containerStatuses ?? [])];
}

/** Fails at once for a pod that no amount of waiting will start. */
export function requireStarting(pod: V1Pod): void {
  const stuck = containerStatusesOf(pod).flatMap(({ state }) => {
    if (state?.terminated?.exitCode) return [state.terminated];
    return HOPELESS_REASON.test(state?.waiting?.reason ?? "") ? [state?.waiting] : [];
  });
  const cause = pod.status?.reason && pod.status.phase === "Failed" ? pod.status : stuck[0];
  if (cause)
    throw new MachineError(`pod ${pod.metadata?.name} did not start: ${cause.reason} ${cause.message ?? ""}`.trimEnd());
}

export function toContainerStatus(container: string, status: V1ContainerStatus | undefined): ContainerStatus {
  // A sidecar is restarted, whatever its pod's policy.
  const terminated = status?.lastState?.terminated ?? status?.state?.terminated;
  if (terminated)
    return { container, state: "terminated", reason: terminated.reason ?? null, exitCode: terminated.exitCode };
  return {
    container,
    state: status?.state?.running ? "running" : "waiting",
    reason: status?.state?.waiting?.reason ?? null,
    exitCode: null,
  };
}

/** A pod that was refused under memory pressure also reads Evicted, but has no such condition. */
export function wasEvicted(pod: V1Pod): boolean {
  return (
    pod.status?.conditions?.some(
      ({ type, reason }) => type === "DisruptionTarget" && reason === "TerminationByKubelet",
    ) ?? false
  );
}

/** Timestamps have whole seconds, but an event's name ends in its time in nanoseconds, in hexadecimal. */
export function wallSecondsOf({ metadata }: CoreV1Event): number {
  return Number.parseInt(metadata.name?.split(".").at(-1) ?? "", 16) / 1e9;
}
