import { impliedRequest } from "../explain/implied-request.ts";
import { type Scene, soleContainer } from "../explain/scene.ts";
import { requestOf } from "../explain/usage-bounds.ts";
import { legacy } from "../model/formulas/legacy.ts";
import { roundUp, sum } from "../model/numbers.ts";
import { effectiveMemoryLimit } from "../model/pod.ts";
import { KiB } from "../model/quantity.ts";
import { BEST_EFFORT_SCORE, clampBurstable, GUARANTEED_SCORE, isBurstableScore } from "../model/score.ts";
import type { Role } from "./cast.ts";
import type { Stage } from "./stage.ts";

/** One container and the roles in it. */
export interface Home {
  pod: string;
  container: string;
  roles: NamedRole[];
  requestBytes?: number;
  limitBytes?: number;
  /** True where the resources give the logged score under `legacy`, so that other formulas can change it. */
  earnsScore: boolean;
}

export type NamedRole = Role & { name: string };

/** Every role is in one home or outside. */
export interface Placement {
  roles: NamedRole[];
  homes: Home[];
  outside: NamedRole[];
}

const POD_SCORES = [BEST_EFFORT_SCORE, GUARANTEED_SCORE, -998];

export function placeRoles(scene: Scene, stage: Stage, cast: readonly Role[]): Placement {
  const roles = cast.map((role) => ({
    ...role,
    bytes: role.bytes * stage.factor,
    name: `${slug(role.row.task.name)}-${role.row.task.pid}`,
  }));
  const outside = stage.domain === "node" ? roles.filter((role) => !isInPod(role, scene)) : [];
  const inPods = roles.filter((role) => !outside.includes(role));
  const homes = stage.domain === "container" ? [sharedHome(inPods, stage)] : separateHomes(inPods, scene, stage);
  return { roles, homes, outside };
}

/** Only the victim's cgroup is logged. For the others, a score that the kubelet gives is the only sign. */
function isInPod({ row, isVictim }: Role, { victim, event }: Scene): boolean {
  if (isVictim && event.victimCgroup !== null) return victim.podUid !== null;
  const score = row.task.oomScoreAdj;
  return row.fits.length > 0 || (victim.podUid !== null && (isBurstableScore(score) || POD_SCORES.includes(score)));
}

function sharedHome(roles: NamedRole[], { limitBytes }: Stage): Home {
  return { pod: "limited", container: "main", roles, limitBytes, earnsScore: false };
}

function separateHomes(roles: NamedRole[], scene: Scene, stage: Stage): Home[] {
  const byContainer = new Map<string, NamedRole[]>();
  for (const role of roles) {
    const key = soleContainer(role.row.fits)?.id ?? `${role.name}/main`;
    byContainer.set(key, [...(byContainer.get(key) ?? []), role]);
  }
  const homes = [...byContainer].map(([id, members]) => {
    const [pod = "", container = ""] = id.split("/");
    const sharesPod = [...byContainer.keys()].some((other) => other !== id && other.startsWith(`${pod}/`));
    return {
      pod: sharesPod ? `${pod}.${container}` : pod,
      container,
      roles: members,
      ...resourcesFor(members, scene, stage),
    };
  });
  const isAdmitted =
    sum(homes.map(({ requestBytes = 0 }) => requestBytes)) <= (stage.limitBytes ?? stage.nodeMemoryBytes);
  return isAdmitted
    ? homes
    : homes.map(({ pod, container, roles: members }) => ({ pod, container, roles: members, earnsScore: false }));
}

function resourcesFor(
  roles: NamedRole[],
  { capacityBytes }: Scene,
  { nodeMemoryBytes }: Stage,
): Pick<Home, "requestBytes" | "limitBytes" | "earnsScore"> {
  const { task, fits } = roles[0]?.row ?? {};
  const score = task?.oomScoreAdj ?? 0;
  if (score === BEST_EFFORT_SCORE) return { earnsScore: true };
  const implied = capacityBytes === nodeMemoryBytes ? impliedRequest(score, capacityBytes) : undefined;
  if (!implied) return { earnsScore: false };

  const known = soleContainer(fits ?? []);
  const heldBytes = sum(roles.map(({ count, bytes }) => count * bytes));
  const requestBytes = known ? requestOf(known) : roundUp((implied.least + implied.most) / 2, KiB);
  const limitBytes = known && effectiveMemoryLimit(known.pod, known.container);
  const earned = clampBurstable(
    legacy.burstable({ request: requestBytes, limit: limitBytes, capacity: nodeMemoryBytes }),
  );
  // A formula may depend on the limit, so one that the rows do not fit under leaves the score fixed.
  const isOverLimit = limitBytes !== undefined && limitBytes < Math.max(heldBytes, requestBytes);
  if (earned !== score || requestBytes === 0 || isOverLimit) return { earnsScore: false };
  return { requestBytes, limitBytes, earnsScore: true };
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
