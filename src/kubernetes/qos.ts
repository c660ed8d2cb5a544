import { type Pod, QOS_CLASSES, RESOURCE_NAMES } from "./pod.ts";

export { QOS_CLASSES };
export type QosClass = (typeof QOS_CLASSES)[number];

/** The class that the kubelet uses. */
export function qosClass(pod: Pod): QosClass {
  return pod.statusQosClass ?? qosClassOfResources(pod);
}

/** The pod with the class that its status gives, if it gives one. */
export function withStatusQosClass(pod: Pod, stated: QosClass | undefined): Pod {
  return stated && stated !== qosClassOfResources(pod) ? { ...pod, statusQosClass: stated } : asNewPod(pod);
}

/** A pod that is created again, as after a change to its template, gets the class of its resources. */
export function asNewPod({ statusQosClass: _, ...pod }: Pod): Pod {
  return pod;
}

function qosClassOfResources(pod: Pod): QosClass {
  const deciding = pod.resources ? [pod.resources] : pod.containers.map((container) => container.resources);
  const amounts = deciding.flatMap(({ requests, limits }) =>
    RESOURCE_NAMES.map((name) => ({ request: requests[name] ?? 0, limit: limits[name] ?? 0 })),
  );
  if (amounts.every(({ request, limit }) => request === 0 && limit === 0)) return "BestEffort";
  return amounts.every(({ request, limit }) => limit > 0 && request === limit) ? "Guaranteed" : "Burstable";
}
