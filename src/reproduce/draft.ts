import { impliedRequest } from "../explain/implied-request.ts";
import { type Scene, soleContainer } from "../explain/scene.ts";
import { requestOf } from "../explain/usage-bounds.ts";
import { legacy } from "../model/formulas/legacy.ts";
import { roundUp, sum } from "../model/numbers.ts";
import { effectiveMemoryLimit } from "../model/pod.ts";
import { KiB, MiB } from "../model/quantity.ts";
import { BEST_EFFORT_SCORE, clampBurstable, GUARANTEED_SCORE, isBurstableScore } from "../model/score.ts";
import { outsideId } from "../model/workload.ts";
import type { Role } from "./cast.ts";
import type { Stage } from "./stage.ts";

/** A workload file's fields, with what its reader should know. */
export interface Draft {
  fields: Record<string, unknown>;
  victimId: string;
  leaderId: string;
  notes: string[];
}

/** One container and the roles in it. */
interface Home {
  pod: string;
  container: string;
  roles: NamedRole[];
  requestBytes?: number;
  limitBytes?: number;
  /** True where the resources give the logged score under `legacy`, so that other formulas can change it. */
  earnsScore: boolean;
}

type NamedRole = Role & { name: string };

const POD_SCORES = [BEST_EFFORT_SCORE, GUARANTEED_SCORE, -998];

export function draftWorkload(scene: Scene, stage: Stage, cast: readonly Role[]): Draft {
  const roles = cast.map((role) => ({
    ...role,
    bytes: role.bytes * stage.factor,
    name: `${slug(role.row.task.name)}-${role.row.task.pid}`,
  }));
  const outside = stage.domain === "node" ? roles.filter((role) => !isInPod(role, scene)) : [];
  const inPods = roles.filter((role) => !outside.includes(role));
  const homes = stage.domain === "container" ? [sharedHome(inPods, stage)] : separateHomes(inPods, scene, stage);
  const idOf = (role: NamedRole | undefined): string => {
    const home = homes.find((one) => one.roles.some((member) => member === role));
    return home ? `${home.pod}/${home.container}/${role?.name}` : outsideId(role?.name ?? "");
  };
  const processesOf = (list: NamedRole[], earnsScore: boolean): object =>
    Object.fromEntries(list.map((role) => [role.name, processFields(role, earnsScore, stage)]));
  const victimId = idOf(roles.find(({ isVictim }) => isVictim));

  return {
    fields: {
      node: {
        memory: quantity(stage.nodeMemoryBytes),
        ...(stage.domain === "pods" && { podsLimit: quantity(stage.limitBytes ?? 0) }),
      },
      ...(stage.domain === "container" && { domain: "container" }),
      pods:
        homes.length > 0
          ? homes.map(podFields)
          : [podFields({ pod: "idle", container: "idle", roles: [], earnsScore: false })],
      usage:
        homes.length > 0
          ? Object.fromEntries(
              homes.map((home) => [
                `${home.pod}/${home.container}`,
                { processes: processesOf(home.roles, home.earnsScore) },
              ]),
            )
          : { "idle/idle": { processes: { idle: { memory: "2Mi", score: -999 } } } },
      ...(outside.length > 0 && { outside: processesOf(outside, false) }),
      expect: { victim: [victimId] },
    },
    victimId,
    leaderId: idOf(roles.find(({ isLeader }) => isLeader)),
    notes: notesOn(homes, stage),
  };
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

function podFields({ pod, container, requestBytes, limitBytes }: Home): object {
  const resources = {
    ...(requestBytes && { requests: { memory: quantity(requestBytes) } }),
    ...(limitBytes && { limits: { memory: quantity(limitBytes) } }),
  };
  return {
    metadata: { name: pod },
    spec: { containers: [{ name: container, ...(Object.keys(resources).length > 0 && { resources }) }] },
  };
}

function processFields(
  { bytes, count, row, isLeader }: Role,
  earnsScore: boolean,
  { domain, limitBytes = 0 }: Stage,
): object {
  return {
    memory: quantity(roundUp(bytes, KiB)),
    // The one that the table ranks first runs into the limit, not the one that the log says was killed.
    ...(domain === "container" && isLeader && { burstTo: quantity(roundUp(limitBytes + MiB, MiB)) }),
    ...(count > 1 && { count }),
    ...(!earnsScore && { score: row.task.oomScoreAdj }),
  };
}

function notesOn(homes: readonly Home[], stage: Stage): string[] {
  const inferred = homes.filter(({ requestBytes, roles }) => requestBytes && !soleContainer(roles[0]?.row.fits ?? []));
  const fixed = homes.filter(
    ({ earnsScore, roles }) => !earnsScore && roles.some(({ row }) => isBurstableScore(row.task.oomScoreAdj)),
  );
  const names = (list: readonly Home[]): string => list.map(({ pod }) => pod).join(", ");
  return [
    ...stage.notes,
    ...(inferred.length > 0
      ? [`Requests are inferred from scores, and limits are unknown, for: ${names(inferred)}.`]
      : []),
    ...(fixed.length > 0 && stage.domain !== "container"
      ? [
          `No known request and limit give the logged score, so it is fixed and no formula changes it, for: ${names(fixed)}.`,
        ]
      : []),
  ];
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

function quantity(bytes: number): string {
  const [unit, suffix] = (
    [
      [1024 ** 3, "Gi"],
      [MiB, "Mi"],
      [KiB, "Ki"],
    ] as const
  ).find(([size]) => bytes % size === 0) ?? [1, ""];
  return `${Math.round(bytes / unit)}${suffix}`;
}
