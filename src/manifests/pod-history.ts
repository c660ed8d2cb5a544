import { type Field, isMapping } from "../input/field.ts";
import { type Container, type Pod, runningContainers } from "../kubernetes/pod.ts";

const STATUS_LISTS = ["initContainerStatuses", "containerStatuses"];

/** The containers of a Pod that do not run now, were last OOMKilled, and will restart. */
export function listRestartingAfterOom(object: Field): string[] {
  const hasEnded = ["Succeeded", "Failed"].includes(String(object.at("status", "phase").value));
  if (hasEnded || object.at("metadata", "deletionTimestamp").value) return [];
  const killed = [...byName(object.at("status"), STATUS_LISTS)].filter(
    ([, status]) =>
      status.at(status.at("state", "waiting").value ? "lastState" : "state", "terminated", "reason").value ===
      "OOMKilled",
  );
  if (killed.length === 0) return [];
  const specs = byName(object.at("spec"), ["initContainers", "containers"]);
  const willRestart = (name: string): boolean => {
    const spec = specs.get(name);
    const policy = spec?.at("restartPolicy").value ?? object.at("spec", "restartPolicy").value;
    // A restart rule can restart a container whose policy is Never.
    return policy !== "Never" || Boolean(spec?.at("restartPolicyRules").items().length);
  };
  return killed
    .filter(([name, status]) => status.at("state", "waiting").value || willRestart(name))
    .map(([name]) => name);
}

/** The kubelet sets `oom_score_adj` when a container starts, and a later resize does not update it. */
export function listResizedInPlace(object: Field, pod: Pod): string[] {
  const resizes = object
    .at("metadata", "managedFields")
    .items()
    .filter((entry) => entry.at("subresource").value === "resize")
    .map((entry) => ({ time: timeOf(entry.at("time")), affects: containersAffectedBy(entry, pod) }));
  if (resizes.length === 0) return [];
  const statuses = byName(object.at("status"), STATUS_LISTS);
  return runningContainers(pod)
    .filter((container) => {
      const startedAt = timeOf(statuses.get(container.name)?.at("state", "running", "startedAt"));
      // Where a time is missing, or both are in the same second, the resize may have come later.
      return resizes.some(({ time, affects }) => !(time < startedAt) && affects(container));
    })
    .map(({ name }) => name);
}

function containersAffectedBy(resize: Field, pod: Pod): (container: Container) => boolean {
  const spec = resize.at("fieldsV1", "f:spec");
  const owned = new Map(
    ["f:initContainers", "f:containers"].flatMap((list) => {
      const { value } = spec.at(list);
      return Object.entries(isMapping(value) ? value : {}).filter(([key]) => key.startsWith("k:"));
    }),
  );
  if (owned.size === 0 || spec.at("f:resources").value) return () => true;
  const isResized = ({ name }: Container): boolean => {
    const fields = JSON.stringify(owned.get(`k:${JSON.stringify({ name })}`));
    return fields !== undefined && (fields.includes('"f:memory"') || !fields.includes('"f:cpu"'));
  };
  const resized = pod.containers.filter(isResized);
  // Each container's share of a pod-level request depends on the requests of the others.
  if (pod.resources?.requests.memory) return () => resized.length > 0;
  // The regular containers' requests cap a sidecar's oom_score_adj.
  const movesCap = resized.some(({ role }) => role === "regular");
  return (container) => isResized(container) || (movesCap && container.role === "sidecar");
}

function byName(parent: Field, lists: readonly string[]): Map<string, Field> {
  return new Map(lists.flatMap((list) => parent.at(list).items()).map((one) => [String(one.at("name").value), one]));
}

/** NaN if the time is missing. */
function timeOf(field: Field | undefined): number {
  return Date.parse(String(field?.value));
}
