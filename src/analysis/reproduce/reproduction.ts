import { stringify } from "yaml";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { predict } from "../../plan/prediction/prediction.ts";
import { visible } from "../../util/text.ts";
import { parseWorkload } from "../../workload/load-workload.ts";
import type { Workload } from "../../workload/workload.ts";
import type { Incident } from "../explain/incident.ts";
import { findQuirk } from "../explain/quirks.ts";
import { describeMissingRows, findOtherMemory } from "../explain/unlisted-memory.ts";
import { draftWorkload } from "./draft.ts";
import { chooseNode, isRunAsContainer } from "./node-choice.ts";
import { chooseGroups } from "./process-groups.ts";

export interface Reproduction {
  /** A workload file. Under `legacy` it has the logged oom_score_adj values, and it expects the logged victim. */
  text: string;
  workload: Workload;
  victimId: string;
  notes: string[];
}

export interface Obstacle {
  cannotTell: string;
}

const COLLECT =
  "Collect the whole report, from `invoked oom-killer` to `Killed process`, with `journalctl -k` on the node";

export async function makeReproduction(incident: Incident): Promise<Reproduction | Obstacle> {
  const obstacle = findObstacle(incident);
  if (obstacle) return { cannotTell: obstacle };

  const { event } = incident;
  const node = chooseNode(incident);
  const { fields, victimId, firstRankedId, notes } = draftWorkload(incident, node, chooseGroups(incident, node.budget));
  const description = `The kill of ${visible(event.victim.name)}, pid ${event.victim.pid}, with the processes that ranked highest in its report.`;
  const text = [
    ...notes.map((note) => `# ${note}\n`),
    stringify({ name: "reproduction", description, ...fields }, { lineWidth: 0 }),
  ].join("");
  const workload = await parseWorkload(text, "reproduction");

  // The reproduction tests nothing unless the logged victim still ranks first in it.
  const predictedVictims = predict(workload, [legacy]).predictions[0]?.victims ?? [];
  if (!predictedVictims.includes(firstRankedId))
    return { cannotTell: "the logged processes cannot be fitted on a test node without changing their order" };
  return { text, workload, victimId, notes };
}

function findObstacle(incident: Incident): string | undefined {
  const { event, place, rows, victim } = incident;
  if (place === "numa") return "the kill was within a cpuset or a NUMA policy, which a test node does not have";
  if (place === "unknown" || !victim.row)
    return `the log is too short: it lacks the task table, the total or the victim's row. ${COLLECT}`;
  if (rows.length < 2) return "the victim was the only candidate, so there is no choice to repeat";
  if (!event.tableIsComplete) return `the log is too short: ${describeMissingRows(event)}. ${COLLECT}`;
  const quirk = findQuirk(incident);
  if (quirk) return `today's kernel cannot repeat this choice: ${quirk}. Collect a report from a current kernel`;
  // To reach such a limit, a process would have to grow into the other memory's place. It would then be far larger than
  // in the log.
  const otherMemory = isRunAsContainer(place) && findOtherMemory(incident)?.description;
  return otherMemory
    ? `oomlab can only reproduce memory that processes held, and other memory filled this limit: ${otherMemory}`
    : undefined;
}

/** The same workload, but it expects the logged victim to survive. */
export function asWhatIf({ workload, victimId }: Reproduction): Workload {
  return { ...workload, name: "what-if", expect: { survives: [victimId] } };
}
