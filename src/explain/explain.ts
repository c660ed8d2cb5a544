import type { OomEvent } from "../kernel-log/oom-event.ts";
import { modelAgrees } from "../kernel-log/rank-tasks.ts";
import type { Formula } from "../model/formulas/formula.ts";
import { advise } from "./advice.ts";
import { impliedRequest, impliedThousandths, type Range } from "./implied-request.ts";
import { type Finding, judgeInversion } from "./inversion.ts";
import { findQuirk } from "./quirks.ts";
import { type Place, type Scene, soleContainer } from "./scene.ts";
import { askWhatIf, type WhatIf } from "./what-if.ts";

/** Null where no one container fits. */
export type Attribution = { container: string; basis: "matched" | "inferred" } | null;

export interface Candidate {
  pid: number;
  name: string;
  bytes: number;
  oomScoreAdj: number;
  points: number;
  attribution: Attribution;
}

export interface Explanation extends Omit<OomEvent, "victim"> {
  place: Place;
  isAtOwnLimit: boolean;
  capacityBytes: number | null;
  victim: OomEvent["victim"] &
    Pick<Scene["victim"], "podUid" | "containerId" | "qos"> & {
      attribution: Attribution;
      /** What today's formula makes of its score, in bytes and in thousandths of the node. */
      impliedRequest: Range | null;
      impliedThousandths: Range | null;
    };
  /** Highest points first. */
  candidates: Candidate[];
  marginBytes: number | null;
  countingErrorBytes: number | null;
  modelAgrees: boolean | null;
  /** What about this kernel or log can make it differ from today's arithmetic. */
  quirk: string | null;
  inversion: Finding;
  whatIf: WhatIf[];
  advice: string[];
}

export function explainScene(scene: Scene, formulas: readonly Formula[]): Explanation {
  const { event, place, isAtOwnLimit, capacityBytes, rows, victim } = scene;
  const { podUid, containerId, qos, oomScoreAdj } = victim;
  const attribute = (fits: Scene["victim"]["fits"], isMatched: boolean): Attribution => {
    const sole = soleContainer(fits);
    return sole ? { container: sole.id, basis: isMatched ? "matched" : "inferred" } : null;
  };
  const burstableScore = qos === "Burstable" ? (oomScoreAdj ?? 0) : 0;
  const [first, second] = rows;
  const formulasMatter = !isAtOwnLimit && place !== "cgroup" && (podUid !== null || scene.hasManifests);
  return {
    ...event,
    place,
    isAtOwnLimit,
    capacityBytes,
    victim: {
      ...event.victim,
      oomScoreAdj,
      podUid,
      containerId,
      qos,
      attribution: attribute(victim.fits, victim.isMatched),
      impliedRequest: impliedRequest(burstableScore, capacityBytes) ?? null,
      impliedThousandths: impliedThousandths(burstableScore) ?? null,
    },
    candidates: rows.map((row) => ({
      pid: row.task.pid,
      name: row.task.name,
      bytes: row.bytes,
      oomScoreAdj: row.task.oomScoreAdj,
      points: row.points,
      attribution: attribute(row.fits, row === victim.row && victim.isMatched),
    })),
    marginBytes: first && second && event.pageSize ? (first.points - second.points) * event.pageSize : null,
    countingErrorBytes: event.pageSize && scene.countingErrorPages * event.pageSize,
    modelAgrees: modelAgrees(event),
    quirk: findQuirk(scene) ?? null,
    inversion: judgeInversion(scene),
    whatIf: formulasMatter ? formulas.map((formula) => askWhatIf(scene, formula)) : [],
    advice: advise(scene),
  };
}
