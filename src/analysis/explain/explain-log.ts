import type { Say } from "../../input/diagnostics.ts";
import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { type Explanation, explainIncident } from "./explain.ts";
import type { ExplainedKill } from "./kubernetes/explain-reported.ts";
import { type ExplainLogOptions, openLog } from "./open-log.ts";
export interface ExplainResult {
  events: Explanation[];
  /** The kills that Kubernetes tells of. */
  kubernetes: ExplainedKill[];
  /** Only where there are no events: what the text shows instead. */
  message?: string;
}

export async function explainLog(
  path: string,
  options: ExplainLogOptions & { formula?: string[] },
  say: Say,
): Promise<ExplainResult> {
  const formulas = chooseFormulas(options.formula ?? ["all"]);
  const { events, reported: kubernetes, noKill, incidentOf } = await openLog(path, options, say);
  if (events.length === 0) return { events: [], kubernetes, message: noKill };
  return { events: events.map((event) => explainIncident(incidentOf(event), formulas)), kubernetes };
}
