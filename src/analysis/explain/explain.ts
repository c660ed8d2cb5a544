import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { modelAgrees } from "../../kernel/log/rank-tasks.ts";
import type { OomDomain } from "../../kernel/oom-domain.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { advise } from "./advice.ts";
import { impliedRequest, impliedThousandths, type Range } from "./implied-request.ts";
import { type Incident, soleContainer } from "./incident.ts";
import { type InversionAnswer, judgeInversion } from "./inversion.ts";
import { findReservationExceeded, type ReservationExceeded } from "./outside-pods.ts";
import { findQuirk } from "./quirks.ts";
import { askWhatIf, type WhatIf } from "./what-if.ts";

/** Null where no one container fits. */
export type Attribution = { container: string; basis: "matched" | "inferred" } | null;

export interface Candidate {
  pid: number;
  name: string;
  bytes: number;
  oomScoreAdj: number;
  /** Badness, in pages. */
  points: number;
  attribution: Attribution;
}

export interface Explanation extends Omit<OomEvent, "victim"> {
  place: OomDomain;
  isAtOwnLimit: boolean;
  capacityBytes: number | null;
  victim: OomEvent["victim"] &
    Pick<Incident["victim"], "podUid" | "containerId" | "qos"> & {
      attribution: Attribution;
      /** What today's formula makes of its oom_score_adj, in bytes and in thousandths of the node. */
      impliedRequest: Range | null;
      impliedThousandths: Range | null;
    };
  /** Highest badness first. */
  candidates: Candidate[];
  marginBytes: number | null;
  countingErrorBytes: number | null;
  modelAgrees: boolean | null;
  /** What about this kernel or log can make it differ from today's arithmetic. */
  quirk: string | null;
  inversion: InversionAnswer;
  whatIf: WhatIf[];
  /** Null unless the report proves that more was used outside pods than the Node reserves. */
  reservationExceeded: ReservationExceeded | null;
  advice: string[];
}

export function explainIncident(incident: Incident, formulas: readonly Formula[]): Explanation {
  const { event, place, isAtOwnLimit, capacityBytes, rows, victim } = incident;
  const { podUid, containerId, qos, oomScoreAdj } = victim;
  const attribute = (fits: Incident["victim"]["fits"], isMatched: boolean): Attribution => {
    const sole = soleContainer(fits);
    return sole ? { container: sole.id, basis: isMatched ? "matched" : "inferred" } : null;
  };
  const burstableAdj = qos === "Burstable" ? (oomScoreAdj ?? 0) : 0;
  const [first, second] = rows;
  const formulasMatter = !isAtOwnLimit && place !== "cgroup" && (podUid !== null || incident.hasManifests);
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
      impliedRequest: impliedRequest(burstableAdj, capacityBytes) ?? null,
      impliedThousandths: impliedThousandths(burstableAdj) ?? null,
    },
    candidates: rows.map((row) => ({
      pid: row.task.pid,
      name: row.task.name,
      bytes: row.bytes,
      oomScoreAdj: row.task.oomScoreAdj,
      points: row.badness,
      attribution: attribute(row.fits, row === victim.row && victim.isMatched),
    })),
    marginBytes: first && second && event.pageSize ? (first.badness - second.badness) * event.pageSize : null,
    countingErrorBytes: event.pageSize && incident.countingErrorPages * event.pageSize,
    modelAgrees: modelAgrees(event),
    quirk: findQuirk(incident) ?? null,
    inversion: judgeInversion(incident),
    whatIf: formulasMatter ? formulas.map((formula) => askWhatIf(incident, formula)) : [],
    reservationExceeded: findReservationExceeded(incident),
    advice: advise(incident),
  };
}
