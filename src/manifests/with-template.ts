import { type Container, HIGHEST_USER_PRIORITY, type Pod, type Resources } from "../kubernetes/pod.ts";
import type { PodSource } from "./pod-source.ts";

/** The pod that a rollout would put in a running one's place. `earlier` is the template that made that, if it is known. */
export function withTemplate(running: PodSource, template: PodSource, earlier: PodSource | undefined): PodSource {
  const present = new Map(running.pod.containers.map((container) => [container.name, container]));
  const stated = template.pod.containers.map((container): Container => {
    const old = present.get(container.name);
    const { requests, limits } = container.resources;
    const defaults = old && defaultsOf(running, old);
    const resources = { requests: { ...defaults?.requests, ...requests }, limits: { ...defaults?.limits, ...limits } };
    return {
      ...container,
      ...(old?.isRunning !== undefined && old.role === container.role && { isRunning: old.isRunning }),
      resources,
    };
  });
  // With no earlier template, only a whole new set of containers shows that the old ones were not a webhook's.
  const isRenamed = stated.every(({ name, role }) => role !== "regular" || !present.has(name));
  const isRemoved = ({ name, role }: Container): boolean =>
    earlier ? hasContainer(earlier.pod, name) : isRenamed && role === "regular";
  const kept = running.pod.containers.filter((one) => !hasContainer(template.pod, one.name) && !isRemoved(one));
  const isRegular = ({ role }: Container): number => Number(role === "regular");
  // With no class, the pod's priority may be that of the cluster's default one.
  const keepsPriority =
    !template.pod.priorityClassName &&
    !template.pod.priority &&
    !earlier?.pod.priorityClassName &&
    running.pod.priority <= HIGHEST_USER_PRIORITY;
  const pod: Pod = {
    ...template.pod,
    name: running.pod.name,
    overheadMemoryBytes: template.pod.overheadMemoryBytes ?? running.pod.overheadMemoryBytes,
    priority: (keepsPriority ? running : template).pod.priority,
    containers: [...kept, ...stated].sort((a, b) => isRegular(a) - isRegular(b)),
  };
  return {
    ...running,
    pod,
    specField: template.specField,
    labels: { ...running.labels, ...template.labels },
    statedQos: undefined,
    templateKey: template.templateKey,
    restartingAfterOom: running.restartingAfterOom.filter((name) => hasContainer(pod, name)),
    resizedInPlace: [],
    memoryVolumeBytes: template.memoryVolumeBytes,
    beforeChange: running.pod,
    unknownPriorityClass: template.unknownPriorityClass,
  };
}

export function hasContainer({ containers }: Pod, name: string): boolean {
  return containers.some((one) => one.name === name);
}

/** From an annotation such as "LimitRanger plugin set: cpu, memory request for container app; cpu limit for container app". */
function defaultsOf({ field }: PodSource, { name, resources }: Container): Resources {
  const entries = String(field.at("metadata", "annotations", "kubernetes.io/limit-ranger").value ?? "").split(";");
  const amountsOf = (part: keyof Resources, word: string): Resources["requests"] => {
    const entry = entries.find((one) => one.includes(` ${word} for `) && one.trimEnd().endsWith(`container ${name}`));
    const set = entry?.split(` ${word} for `)[0]?.split(/[:, ]+/) ?? [];
    return Object.fromEntries(Object.entries(resources[part]).filter(([resource]) => set.includes(resource)));
  };
  return { requests: amountsOf("requests", "request"), limits: amountsOf("limits", "limit") };
}
