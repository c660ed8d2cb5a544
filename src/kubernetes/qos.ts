import { type Pod, RESOURCE_NAMES } from "./pod.ts";

export const QOS_CLASSES = ["Guaranteed", "Burstable", "BestEffort"] as const;
export type QosClass = (typeof QOS_CLASSES)[number];

export function qosClass(pod: Pod): QosClass {
  const deciding = pod.resources ? [pod.resources] : pod.containers.map((container) => container.resources);
  const amounts = deciding.flatMap(({ requests, limits }) =>
    RESOURCE_NAMES.map((name) => ({ request: requests[name] ?? 0, limit: limits[name] ?? 0 })),
  );
  if (amounts.every(({ request, limit }) => request === 0 && limit === 0)) return "BestEffort";
  return amounts.every(({ request, limit }) => limit > 0 && request === limit) ? "Guaranteed" : "Burstable";
}
