import { isBurstableAdj } from "../../kubernetes/oom-score-adj.ts";
import { outsideId } from "../../model/kill.ts";
import { roundUp } from "../../util/numbers.ts";
import { KiB, MiB } from "../../util/quantity.ts";
import { type Incident, soleContainer } from "../explain/incident.ts";
import type { NodeChoice } from "./node-choice.ts";
import { type DraftContainer, type NamedGroup, placeGroups } from "./placement.ts";
import type { LoggedGroup } from "./process-groups.ts";

/** The fields of a workload file, with notes for the user. */
export interface Draft {
  fields: Record<string, unknown>;
  victimId: string;
  firstRankedId: string;
  notes: string[];
}

export function draftWorkload(incident: Incident, node: NodeChoice, chosen: readonly LoggedGroup[]): Draft {
  const { groups, containers, outside } = placeGroups(incident, node, chosen);
  const idOf = (group: NamedGroup | undefined): string => {
    const draft = containers.find((one) => one.groups.some((member) => member === group));
    return draft ? `${draft.pod}/${draft.container}/${group?.name}` : outsideId(group?.name ?? "");
  };
  const processesOf = (list: NamedGroup[], hasKubeletAdj: boolean): object =>
    Object.fromEntries(list.map((group) => [group.name, processFields(group, hasKubeletAdj, node)]));
  const victimId = idOf(groups.find(({ isVictim }) => isVictim));

  return {
    fields: {
      node: {
        memory: quantity(node.nodeMemoryBytes),
        ...(node.domain === "pods" && { podsLimit: quantity(node.limitBytes ?? 0) }),
      },
      ...(node.domain === "container" && { domain: "container" }),
      pods:
        containers.length > 0
          ? containers.map(podFields)
          : [podFields({ pod: "idle", container: "idle", groups: [], hasKubeletAdj: false })],
      usage:
        containers.length > 0
          ? Object.fromEntries(
              containers.map((draft) => [
                `${draft.pod}/${draft.container}`,
                { processes: processesOf(draft.groups, draft.hasKubeletAdj) },
              ]),
            )
          : { "idle/idle": { processes: { idle: { memory: "2Mi", score: -999 } } } },
      ...(outside.length > 0 && { outside: processesOf(outside, false) }),
      expect: { victim: [victimId] },
    },
    victimId,
    firstRankedId: idOf(groups.find(({ ranksFirst }) => ranksFirst)),
    notes: notesOn(containers, node),
  };
}

function podFields({ pod, container, requestBytes, limitBytes }: DraftContainer): object {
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
  { bytes, count, row, ranksFirst }: LoggedGroup,
  hasKubeletAdj: boolean,
  { domain, limitBytes = 0 }: NodeChoice,
): object {
  return {
    memory: quantity(roundUp(bytes, KiB)),
    // The process that ranks first in the table grows into the limit. Choosing the logged victim for that would assume
    // the result.
    ...(domain === "container" && ranksFirst && { burstTo: quantity(roundUp(limitBytes + MiB, MiB)) }),
    ...(count > 1 && { count }),
    ...(!hasKubeletAdj && { score: row.task.oomScoreAdj }),
  };
}

function notesOn(containers: readonly DraftContainer[], node: NodeChoice): string[] {
  const inferred = containers.filter(
    ({ requestBytes, groups }) => requestBytes && !soleContainer(groups[0]?.row.fits ?? []),
  );
  const fixed = containers.filter(
    ({ hasKubeletAdj, groups }) => !hasKubeletAdj && groups.some(({ row }) => isBurstableAdj(row.task.oomScoreAdj)),
  );
  const names = (list: readonly DraftContainer[]): string => list.map(({ pod }) => pod).join(", ");
  return [
    ...node.notes,
    ...(inferred.length > 0
      ? [`These pods have a request that is inferred from oom_score_adj, and an unknown limit: ${names(inferred)}.`]
      : []),
    ...(fixed.length > 0 && node.domain !== "container"
      ? [
          `These pods keep their logged oom_score_adj under every formula, because no known request and limit give that value: ${names(fixed)}.`,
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
