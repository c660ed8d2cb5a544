import { type Scene, soleContainer } from "../explain/scene.ts";
import { roundUp } from "../model/numbers.ts";
import { KiB, MiB } from "../model/quantity.ts";
import { isBurstableScore } from "../model/score.ts";
import { outsideId } from "../model/workload.ts";
import type { Role } from "./cast.ts";
import { type Home, type NamedRole, placeRoles } from "./placement.ts";
import type { Stage } from "./stage.ts";

/** A workload file's fields, with what its reader should know. */
export interface Draft {
  fields: Record<string, unknown>;
  victimId: string;
  leaderId: string;
  notes: string[];
}

export function draftWorkload(scene: Scene, stage: Stage, cast: readonly Role[]): Draft {
  const { roles, homes, outside } = placeRoles(scene, stage, cast);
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
