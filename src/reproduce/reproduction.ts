import { stringify } from "yaml";
import { findQuirk } from "../explain/quirks.ts";
import type { Scene } from "../explain/scene.ts";
import { describeMissingRows, describeOtherMemory } from "../explain/unlisted-memory.ts";
import { legacy } from "../model/formulas/legacy.ts";
import { predict } from "../model/prediction.ts";
import type { Workload } from "../model/workload.ts";
import { visible } from "../report/text.ts";
import { parseWorkload } from "../workload/load-workload.ts";
import { castRoles } from "./cast.ts";
import { draftWorkload } from "./draft.ts";
import { chooseStage, isPlayedAsContainer } from "./stage.ts";

export interface Reproduction {
  /** A workload file. Under `legacy` it has the logged scores, and it expects the logged victim. */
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

export async function makeReproduction(scene: Scene): Promise<Reproduction | Obstacle> {
  const obstacle = findObstacle(scene);
  if (obstacle) return { cannotTell: obstacle };

  const { event } = scene;
  const stage = chooseStage(scene);
  const { fields, victimId, leaderId, notes } = draftWorkload(scene, stage, castRoles(scene, stage.budget));
  const description = `The kill of ${visible(event.victim.name)}, pid ${event.victim.pid}, with the processes that ranked highest in its report.`;
  const text = [
    ...notes.map((note) => `# ${note}\n`),
    stringify({ name: "reproduction", description, ...fields }, { lineWidth: 0 }),
  ].join("");
  const workload = await parseWorkload(text, "reproduction");

  // The stage must ask the kernel the same question as the log did.
  const leaders = predict(workload, [legacy]).predictions[0]?.victims ?? [];
  if (!leaders.includes(leaderId))
    return { cannotTell: "the logged processes cannot be fitted on a test node without changing their order" };
  return { text, workload, victimId, notes };
}

function findObstacle(scene: Scene): string | undefined {
  const { event, place, rows, victim } = scene;
  if (place === "numa") return "the kill was within a cpuset or a NUMA policy, which a test node does not have";
  if (place === "unknown" || !victim.row)
    return `the log is too short: it lacks the task table, the total or the victim's row. ${COLLECT}`;
  if (rows.length < 2) return "the victim was the only candidate, so there is no choice to repeat";
  if (!event.tableIsComplete) return `the log is too short: ${describeMissingRows(event)}. ${COLLECT}`;
  const quirk = findQuirk(scene);
  if (quirk) return `today's kernel cannot repeat this choice: ${quirk}. Collect a report from a current kernel`;
  // At such a limit a process must burst into the room, which would make it far larger than it was.
  const otherMemory = isPlayedAsContainer(place) && describeOtherMemory(scene);
  return otherMemory ? `stress processes cannot stand for what filled this limit: ${otherMemory}` : undefined;
}

/** The same workload, asking whether the logged victim lives. */
export function asWhatIf({ workload, victimId }: Reproduction): Workload {
  return { ...workload, name: "what-if", expect: { survives: [victimId] } };
}
