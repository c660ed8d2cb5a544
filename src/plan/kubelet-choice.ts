import {
  minorOf,
  NEWEST_CHECKED_MINOR,
  OLDEST_CHECKED_MINOR,
  SINGLE_PROCESS_KILL_MINOR,
} from "../kubernetes/kubelet-version.ts";
import { InputError } from "../util/errors.ts";
import type { Workload } from "../workload/workload.ts";
import type { Capabilities } from "./capabilities.ts";
import type { NodeSoftware, TestNodeConfig } from "./node-config.ts";
import type { Skip } from "./plan.ts";

/**
 * The software of a test node. It is what the user asked for, or else the kubelet nearest to the Node's version that
 * supports the planned kind of kill.
 */
export function softwareOfTestNode(
  workload: Workload,
  { groupKill }: TestNodeConfig,
  capabilities: Capabilities,
): NodeSoftware {
  const { software, hasKubeletVersions } = capabilities;
  if (!hasKubeletVersions) return software;
  const { nodeKubeletMinor = NEWEST_CHECKED_MINOR, kubernetesVersion } = workload;
  if (kubernetesVersion) requireFetchableKubernetes(kubernetesVersion);
  const nearest = Math.max(nodeKubeletMinor, groupKill ? OLDEST_CHECKED_MINOR : SINGLE_PROCESS_KILL_MINOR);
  const minor = minorOf(kubernetesVersion ?? "") ?? nearest;
  return minor < NEWEST_CHECKED_MINOR ? { ...software, kubernetesVersion: `1.${minor}` } : software;
}

/** The model accepts any later version, but a `vm` node has to fetch and run the real kubelet. */
export function requireFetchableKubernetes(version: string): void {
  if ((minorOf(version) ?? NEWEST_CHECKED_MINOR) > NEWEST_CHECKED_MINOR)
    throw new InputError(
      `--kubernetes ${version}: a vm node can fetch only Kubernetes 1.${OLDEST_CHECKED_MINOR} to 1.${NEWEST_CHECKED_MINOR}. To test without a kubelet, use --cluster kernel. To run your own kubelet, use oomlab run --kubernetes-bin DIR`,
    );
}

export function whyKubeletCannotKillOneProcess({
  groupKill,
  kubernetesVersion = "",
}: TestNodeConfig): Skip | undefined {
  if (groupKill || (minorOf(kubernetesVersion) ?? NEWEST_CHECKED_MINOR) >= SINGLE_PROCESS_KILL_MINOR) return undefined;
  const skipped = `a kubelet before 1.${SINGLE_PROCESS_KILL_MINOR} always has the whole container killed`;
  return { skipped, isUnsupported: true };
}

/** For `--formula kubelet`. It throws where no workload could be tested. */
export function whyKubeletCannotBeTested(workload: Workload, capabilities: Capabilities): Skip | undefined {
  if (!capabilities.hasKubelet)
    throw new InputError(
      `--formula kubelet needs a kubelet, and the ${capabilities.cluster} cluster has none. Use vm or kind`,
    );
  if (capabilities.sizing === "fixed") {
    throw new InputError(
      `--formula kubelet needs a node of true size, since oom_score_adj depends on it, but ${capabilities.reason}. Use --cluster vm`,
    );
  }
  if (workload.pinnedFormulas.size > 0)
    return {
      skipped: "it pins a pod to a formula, and here the kubelet gives every oom_score_adj",
      isUnsupported: true,
    };
  const { swapBytes, domain, nodeMemoryBytes } = workload;
  const hasRealSwap = domain === "node" && nodeMemoryBytes <= capabilities.largestMachineBytes;
  if (swapBytes === 0 || domain === "container" || hasRealSwap) return undefined;
  const skipped = "this test node has memory in place of swap, which would change its kubelet's oom_score_adj values";
  return { skipped, isUnsupported: true };
}
