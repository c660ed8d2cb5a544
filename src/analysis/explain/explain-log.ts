import type { Say } from "../../input/diagnostics.ts";
import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { type Explanation, explainIncident } from "./explain.ts";
import type { ExplainedKill } from "./kubernetes/explain-reported.ts";
import type { Conclusion } from "./no-kill.ts";
import { type ExplainLogOptions, openLog } from "./open-log.ts";

export interface ExplainResult {
  conclusion: Conclusion;
  events: Explanation[];
  /** The kills that Kubernetes, a container runtime or systemd tells of. */
  kubernetes: ExplainedKill[];
  /** A node's pressure, and the pods that it rejected. These are not kills. */
  pressure: ExplainedKill[];
  /** Only where there are no events: what the text shows instead. */
  message?: string;
}

export async function explainLog(
  path: string,
  options: ExplainLogOptions & { formula?: string[] },
  say: Say,
): Promise<ExplainResult> {
  const formulas = chooseFormulas(options.formula ?? ["all"]);
  const { conclusion, events, reported: kubernetes, pressure, noKill, incidentOf } = await openLog(path, options, say);
  if (events.length === 0) return { conclusion, events: [], kubernetes, pressure, message: noKill };
  return {
    conclusion,
    events: events.map((event) => explainIncident(incidentOf(event), formulas)),
    kubernetes,
    pressure,
  };
}
