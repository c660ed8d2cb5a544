import type { Mistake, Path } from "../input/schema-mistakes.ts";
import { aggregateRequest, type Pod, RESOURCE_NAMES, type ResourceName, type Resources } from "../kubernetes/pod.ts";
import { formatBytes } from "../util/quantity.ts";

/** What an API server would refuse the pod for. Paths start at its `spec`. */
export function findPodMistakes(pod: Pod): Mistake[] {
  const initCount = pod.containers.filter(({ role }) => role !== "regular").length;
  const seen = new Set<string>();
  const mistakes = pod.containers.flatMap((container, index) => {
    const path = index < initCount ? ["initContainers", index] : ["containers", index - initCount];
    const isRepeated = seen.has(container.name);
    seen.add(container.name);
    return [
      ...(isRepeated
        ? [{ path: [...path, "name"], message: `the pod already has a container ${container.name}` }]
        : []),
      ...requestsAboveLimits(container.resources, path),
      ...RESOURCE_NAMES.flatMap((name) =>
        excess(name, container.resources.limits[name], pod.resources?.limits[name], "the pod's limit", [
          ...path,
          "resources",
          "limits",
          name,
        ]),
      ),
    ];
  });
  if (!pod.resources) return mistakes;
  const { requests } = pod.resources;
  return [
    ...mistakes,
    ...requestsAboveLimits(pod.resources, []),
    ...RESOURCE_NAMES.flatMap((name) =>
      excess(name, aggregateRequest(pod, name), requests[name], "the pod's request", ["containers"]),
    ),
  ];
}

function requestsAboveLimits({ requests, limits }: Resources, path: Path): Mistake[] {
  return RESOURCE_NAMES.flatMap((name) =>
    excess(name, requests[name], limits[name], "the limit", [...path, "resources", "requests", name]),
  );
}

function excess(
  name: ResourceName,
  amount: number | undefined,
  bound: number | undefined,
  boundName: string,
  path: Path,
): Mistake[] {
  if (amount === undefined || bound === undefined || amount <= bound) return [];
  const format = (value: number): string => (name === "memory" ? formatBytes(value) : `${value}m`);
  return [{ path, message: `${format(amount)} of ${name} is above ${boundName} of ${format(bound)}` }];
}
