import { isDeepStrictEqual } from "node:util";
import { type Container, HIGHEST_USER_PRIORITY, type Pod, type Resources } from "../kubernetes/pod.ts";
import type { PodSource } from "./pod-source.ts";

/**
 * The pod with which a rollout would replace a running pod. `earlier` is the template that created the running pod, if
 * it is known.
 */
export function withTemplate(running: PodSource, template: PodSource, earlier: PodSource | undefined): PodSource {
  const present = new Map(running.pod.containers.map((container) => [container.name, container]));
  const defaultsOf = limitRangeDefaultsOf(running);
  const stated = template.pod.containers.map((container): Container => {
    const old = present.get(container.name);
    const { requests, limits } = container.resources;
    const defaults = old && defaultsOf(old);
    const resources = { requests: { ...defaults?.requests, ...requests }, limits: { ...defaults?.limits, ...limits } };
    return {
      ...container,
      ...(old?.isRunning !== undefined && old.role === container.role && { isRunning: old.isRunning }),
      // Only a running pod's status shows what its DRA claims have allocated.
      ...(old?.draMemoryBytes !== undefined && {
        draMemoryBytes: old.draMemoryBytes,
        draLimitBytes: old.draLimitBytes,
      }),
      resources,
    };
  });
  // A template with the same resources may start no new pod.
  const isUnchanged = stated.every(({ name, resources }) => isDeepStrictEqual(resources, present.get(name)?.resources));
  // With no earlier template, a missing container may be one that a webhook adds. It counts as removed only if the
  // template's containers are all new.
  const isRenamed = stated.every(({ name, role }) => role !== "regular" || !present.has(name));
  const [inTemplate, inEarlier] = [containerNamesOf(template.pod), earlier && containerNamesOf(earlier.pod)];
  const isRemoved = ({ name, role }: Container): boolean =>
    inEarlier ? inEarlier.has(name) : isRenamed && role === "regular";
  const kept = running.pod.containers.filter((one) => !inTemplate.has(one.name) && !isRemoved(one));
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
  const names = containerNamesOf(pod);
  const keptVolumes = [...running.memoryVolumeBytes].filter(([name]) => names.has(name) && !inTemplate.has(name));
  return {
    ...running,
    pod,
    specField: template.specField,
    labels: { ...running.labels, ...template.labels },
    statedQos: undefined,
    templateKey: template.templateKey,
    restartingAfterOom: running.restartingAfterOom.filter((name) => names.has(name)),
    resizedInPlace: isUnchanged ? running.resizedInPlace : [],
    memoryVolumeBytes: new Map([...keptVolumes, ...template.memoryVolumeBytes]),
    labelsBeforeChange: running.labels,
    beforeChange: running.pod,
    unknownPriorityClass: template.unknownPriorityClass,
  };
}

export function containerNamesOf({ containers }: Pod): Set<string> {
  return new Set(containers.map(({ name }) => name));
}

/** From an annotation such as "LimitRanger plugin set: cpu, memory request for container app; cpu limit for container app". */
function limitRangeDefaultsOf({ field }: PodSource): (container: Container) => Resources {
  const annotation = String(field.at("metadata", "annotations", "kubernetes.io/limit-ranger").value ?? "");
  const defaulted = new Set(
    annotation.split(";").flatMap((entry) => {
      const [resources = "", part, name = ""] = entry.split(/ (request|limit) for (?:init )?container /);
      return resources.split(/[:, ]+/).map((resource) => `${name.trim()} ${part}s ${resource}`);
    }),
  );
  return ({ name, resources }) => {
    const amountsOf = (part: keyof Resources): Resources["requests"] =>
      Object.fromEntries(Object.entries(resources[part]).filter(([key]) => defaulted.has(`${name} ${part} ${key}`)));
    return { requests: amountsOf("requests"), limits: amountsOf("limits") };
  };
}
