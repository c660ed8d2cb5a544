import { legacy } from "../../kubernetes/formulas/legacy.ts";
import {
  BEST_EFFORT_ADJ,
  GUARANTEED_ADJ,
  isBurstableAdj,
  oomScoreAdjOf,
  PAUSE_ADJ,
} from "../../kubernetes/oom-score-adj.ts";
import { effectiveMemoryLimit } from "../../kubernetes/pod.ts";
import { roundUp, sum } from "../../util/numbers.ts";
import { KiB } from "../../util/quantity.ts";
import { impliedRequest } from "../explain/implied-request.ts";
import { type Incident, soleContainer } from "../explain/incident.ts";
import { requestOf } from "../explain/usage-bounds.ts";
import type { NodeChoice } from "./node-choice.ts";
import type { LoggedGroup } from "./process-groups.ts";

/** One container and the process groups in it. */
export interface DraftContainer {
  pod: string;
  container: string;
  groups: NamedGroup[];
  requestBytes?: number;
  limitBytes?: number;
  /** True where the resources give the logged oom_score_adj under `legacy`, so that other formulas can change it. */
  hasKubeletAdj: boolean;
}

export type NamedGroup = LoggedGroup & { name: string };

/** Every process group is in one container, or outside any pod. */
export interface Placement {
  groups: NamedGroup[];
  containers: DraftContainer[];
  outside: NamedGroup[];
}

const POD_ADJS = [BEST_EFFORT_ADJ, GUARANTEED_ADJ, PAUSE_ADJ];

export function placeGroups(incident: Incident, node: NodeChoice, chosen: readonly LoggedGroup[]): Placement {
  const groups = chosen.map((group) => ({
    ...group,
    bytes: group.bytes * node.factor,
    name: `${slug(group.row.task.name)}-${group.row.task.pid}`,
  }));
  const outside = node.domain === "node" ? groups.filter((group) => !isInPod(group, incident)) : [];
  const inPods = groups.filter((group) => !outside.includes(group));
  const containers =
    node.domain === "container" ? [sharedContainer(inPods, node)] : separateContainers(inPods, incident, node);
  return { groups, containers, outside };
}

/**
 * The log has only the victim's cgroup. Another process counts as in a pod if it has an oom_score_adj that the kubelet
 * gives.
 */
function isInPod({ row, isVictim }: LoggedGroup, { victim, event }: Incident): boolean {
  if (isVictim && event.victimCgroup !== null) return victim.podUid !== null;
  const adj = row.task.oomScoreAdj;
  return row.fits.length > 0 || (victim.podUid !== null && (isBurstableAdj(adj) || POD_ADJS.includes(adj)));
}

function sharedContainer(groups: NamedGroup[], { limitBytes }: NodeChoice): DraftContainer {
  return { pod: "limited", container: "main", groups, limitBytes, hasKubeletAdj: false };
}

function separateContainers(groups: NamedGroup[], incident: Incident, node: NodeChoice): DraftContainer[] {
  const byContainer = new Map<string, NamedGroup[]>();
  for (const group of groups) {
    const key = soleContainer(group.row.fits)?.id ?? `${group.name}/main`;
    byContainer.set(key, [...(byContainer.get(key) ?? []), group]);
  }
  const containers = [...byContainer].map(([id, processes]) => {
    const [pod = "", container = ""] = id.split("/");
    const sharesPod = [...byContainer.keys()].some((other) => other !== id && other.startsWith(`${pod}/`));
    return {
      pod: sharesPod ? `${pod}.${container}` : pod,
      container,
      groups: processes,
      ...resourcesFor(processes, incident, node),
    };
  });
  const isAdmitted =
    sum(containers.map(({ requestBytes = 0 }) => requestBytes)) <= (node.limitBytes ?? node.nodeMemoryBytes);
  return isAdmitted
    ? containers
    : containers.map(({ pod, container, groups: processes }) => ({
        pod,
        container,
        groups: processes,
        hasKubeletAdj: false,
      }));
}

function resourcesFor(
  groups: NamedGroup[],
  { capacityBytes }: Incident,
  { nodeMemoryBytes }: NodeChoice,
): Pick<DraftContainer, "requestBytes" | "limitBytes" | "hasKubeletAdj"> {
  const { task, fits } = groups[0]?.row ?? {};
  const adj = task?.oomScoreAdj ?? 0;
  if (adj === BEST_EFFORT_ADJ) return { hasKubeletAdj: true };
  const implied = capacityBytes === nodeMemoryBytes ? impliedRequest(adj, capacityBytes) : undefined;
  if (!implied) return { hasKubeletAdj: false };

  const known = soleContainer(fits ?? []);
  const heldBytes = sum(groups.map(({ count, bytes }) => count * bytes));
  const requestBytes = known ? requestOf(known) : roundUp((implied.least + implied.most) / 2, KiB);
  const limitBytes = known && effectiveMemoryLimit(known.pod, known.container);
  const kubeletAdj = oomScoreAdjOf(legacy, "Burstable", {
    request: requestBytes,
    limit: limitBytes,
    capacity: nodeMemoryBytes,
  });
  // A formula may depend on the limit. If the logged processes do not fit under the limit, it cannot be used, so the
  // oom_score_adj stays fixed.
  const isOverLimit = limitBytes !== undefined && limitBytes < Math.max(heldBytes, requestBytes);
  if (kubeletAdj !== adj || requestBytes === 0 || isOverLimit) return { hasKubeletAdj: false };
  return { requestBytes, limitBytes, hasKubeletAdj: true };
}

function slug(name: string): string {
  return (
    name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 30) || "process"
  );
}
