import type { Pod } from "../kubernetes/pod.ts";
import type { Labels } from "./labels.ts";

/** Controllers put a hash of the template in one of these. */
const HASH_LABELS = ["pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"];

/** An operator that has several templates in one object names the pod's template in these. */
const ROLE_LABELS = [
  ...["training.kubeflow.org/replica-type", "training.kubeflow.org/job-role", "replica-type"],
  ...["spark-role", "spark-exec-resourceprofile-id", "ray.io/node-type", "ray.io/group"],
  ...["dask.org/component", "volcano.sh/task-spec", "jobset.sigs.k8s.io/replicatedjob-name", "strimzi.io/pool-name"],
  ...["app.kubernetes.io/component", "component"],
];

/**
 * If there is a hash label, the resources are ignored. A resize or an autoscaler can give replicas different resources.
 */
export function templateKeyOf(pod: Pod, labels: Labels): string {
  const named = [...HASH_LABELS, ...ROLE_LABELS].flatMap((key) => (key in labels ? `${key}=${labels[key]}` : []));
  if (HASH_LABELS.some((key) => labels[key])) return named.join();
  const containers = pod.containers.map(({ name, role, resources: { requests, limits } }) =>
    [name, role, requests.memory, requests.cpu, limits.memory, limits.cpu].join(":"),
  );
  return [...named, ...containers, JSON.stringify(pod.resources), pod.priorityClassName].join();
}
