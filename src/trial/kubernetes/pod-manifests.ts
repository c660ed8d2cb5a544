import type { V1Container, V1Pod, V1PodSpec, V1ResourceRequirements } from "@kubernetes/client-node";
import {
  type Amounts,
  type Container,
  HIGHEST_USER_PRIORITY,
  isCritical,
  type Pod,
  type Resources,
  SYSTEM_PRIORITIES,
} from "../../kubernetes/pod.ts";
import type { KubernetesNode } from "../../provider/provider.ts";
import { HUGE_TMPFS } from "../../provider/stress-program.ts";
import { shuffled } from "../../util/random.ts";

export const HELPER_NAME = "helper";
export const LABEL = "oomlab";

const HUGE_VOLUME = { volumes: [{ name: "huge", hostPath: { path: HUGE_TMPFS.nodePath } }] };
const HUGE_MOUNT = { volumeMounts: [{ name: "huge", mountPath: HUGE_TMPFS.podPath }] };

export function helperManifest(node: KubernetesNode): V1Pod {
  return {
    metadata: { name: HELPER_NAME, labels: { [LABEL]: HELPER_NAME } },
    spec: {
      ...placement(node),
      ...HUGE_VOLUME,
      hostPID: true,
      priorityClassName: "system-node-critical",
      containers: [
        { ...stressContainer(HELPER_NAME, ["idle"], node), ...HUGE_MOUNT, securityContext: { privileged: true } },
      ],
    },
  };
}

/** The names under which a trial's pods and containers run. Users' names need not be unique there, or even valid. */
export const deployedPodName = (trialLabel: string, podIndex: number): string => `${trialLabel}-pod-${podIndex}`;
export const deployedContainerName = (containerIndex: number): string => `container-${containerIndex}`;

export interface WorkloadPodOptions {
  node: KubernetesNode;
  trialLabel: string;
  podIndex: number;
  /** Whether any of its processes is aliased. */
  isAliased: boolean;
  /** Whether its containers restart as the pod says. Otherwise they stay dead. */
  restarts: boolean;
  random(): number;
  argumentsFor(container: Container): string[];
}

export function workloadManifest(
  pod: Pod,
  { node, trialLabel, podIndex, isAliased, restarts, random, argumentsFor }: WorkloadPodOptions,
): V1Pod {
  const manifestsOf = (...roles: Container["role"][]): V1Container[] =>
    pod.containers.flatMap((container, index) => {
      if (!roles.includes(container.role)) return [];
      return {
        ...stressContainer(deployedContainerName(index), argumentsFor(container), node),
        ...(isAliased && HUGE_MOUNT),
        ...(node.paging && { volumeMounts: [{ name: "program", mountPath: "/program", readOnly: true }] }),
        resources: requirements(container.resources),
        ...(container.role === "sidecar" && { restartPolicy: "Always" }),
      };
    });
  return {
    metadata: { name: deployedPodName(trialLabel, podIndex), labels: { [LABEL]: trialLabel } },
    spec: {
      ...(isAliased && HUGE_VOLUME),
      ...(node.paging && { volumes: [{ name: "program", hostPath: { path: `/disk/program-${podIndex}` } }] }),
      ...placement(node),
      ...(restarts && { restartPolicy: pod.restartPolicy ?? "Always" }),
      priorityClassName: priorityClassOf(pod)?.name,
      resources: pod.resources && requirements(pod.resources),
      initContainers: manifestsOf("init", "sidecar"),
      containers: shuffled(manifestsOf("regular"), random),
    },
  };
}

/** Starts the processes that then leave it. In the node's PID namespace, none of them is a process 1. */
export function hostProcessPodManifest(node: KubernetesNode, trialLabel: string, argumentLists: string[][]): V1Pod {
  return {
    metadata: { name: `${trialLabel}-outside`, labels: { [LABEL]: trialLabel } },
    spec: {
      ...placement(node),
      ...HUGE_VOLUME,
      hostPID: true,
      containers: argumentLists.map((args, index) => ({
        ...stressContainer(deployedContainerName(index), args, node),
        ...HUGE_MOUNT,
      })),
    },
  };
}

/** A pod cannot state its priority, only name a class that has it. */
export function priorityClassOf(pod: Pod): { name: string; valueToCreate?: number } | undefined {
  if (pod.priorityClassName && SYSTEM_PRIORITIES.has(pod.priorityClassName)) return { name: pod.priorityClassName };
  if (isCritical(pod)) return { name: "system-cluster-critical" };
  const value = Math.min(pod.priority, HIGHEST_USER_PRIORITY);
  return value === 0 ? undefined : { name: `oomlab-priority-${value}`, valueToCreate: value };
}

/** With a named node and the host's network, pods need no scheduler and no network plugin. */
function placement(node: KubernetesNode): Omit<V1PodSpec, "containers"> {
  return {
    nodeName: node.name,
    hostNetwork: true,
    dnsPolicy: "Default",
    restartPolicy: "Never",
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    tolerations: [{ operator: "Exists" }],
  };
}

function stressContainer(name: string, args: string[], node: KubernetesNode): V1Container {
  return {
    name,
    image: node.stressImage,
    imagePullPolicy: "Never",
    command: ["/stress"],
    args,
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

function requirements({ requests, limits }: Resources): V1ResourceRequirements {
  const quantities = ({ memory, cpu }: Amounts): Record<string, string> => ({
    ...(memory !== undefined && { memory: String(memory) }),
    ...(cpu !== undefined && { cpu: `${cpu}m` }),
  });
  return { requests: quantities(requests), limits: quantities(limits) };
}
