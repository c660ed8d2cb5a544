import { secondsBetween } from "./line-prefix.ts";
import type { OomEvent } from "./oom-event.ts";
import type { LoggedKillLine } from "./report.ts";

/** The kernel kills a group in one pass, slowed only by its console. */
const LONGEST_GAP_SECONDS = 1;
const USUAL_GAP_SECONDS = 0.25;

/** The kills that follow a "Tasks in ... are going to be killed" line. */
export class GroupKill {
  readonly #event: OomEvent;
  readonly #tablePids: Set<number>;
  readonly #newestPid: number;
  readonly #processes: LoggedKillLine[] = [];
  readonly #choice: LoggedKillLine;
  readonly #adjs: Set<number | null>;

  constructor(event: OomEvent, choice: LoggedKillLine) {
    this.#event = event;
    this.#choice = choice;
    this.#tablePids = new Set(event.tasks.map(({ pid }) => pid));
    this.#newestPid = event.tasks.reduce((newest, { pid }) => Math.max(newest, pid), 0);
    this.#adjs = new Set([choice.kill.oomScoreAdj]);
  }

  /**
   * No line marks the end of a group kill. If the rate limit dropped a later kill's report, that kill looks like one of
   * the group.
   */
  admit(line: LoggedKillLine): boolean {
    const { kill, cause, moment } = line;
    const previous = this.#processes.at(-1) ?? this.#choice;
    const gap = secondsBetween(previous.moment, moment) ?? 0;
    if (gap > LONGEST_GAP_SECONDS || (previous.cause !== null && cause !== previous.cause)) return false;
    const hasKnownAdj = this.#adjs.has(kill.oomScoreAdj);
    // With timestamps in whole seconds, two lines that are printed together may differ by one second.
    const isPrompt = gap <= USUAL_GAP_SECONDS || gap === 1;
    const isStranger = this.#event.tableIsComplete && !this.#tablePids.has(kill.pid);
    const mayBeJustForked = hasKnownAdj && isPrompt && kill.pid > this.#newestPid;
    if (isStranger ? !mayBeJustForked : !hasKnownAdj && !isPrompt) return false;
    this.#processes.push(line);
    this.#adjs.add(kill.oomScoreAdj);
    return true;
  }

  /** The kill just before a second "Tasks in" line was the victim of the next group, and not part of this one. */
  releaseLast(): LoggedKillLine | undefined {
    return this.#processes.at(-1)?.kill.pid === this.#choice.kill.pid ? undefined : this.#processes.pop();
  }

  end(): void {
    const event = this.#event;
    const pids = new Set(event.killedPids);
    event.isGroupKill = true;
    for (const { kill, number, wasSkipped } of this.#processes) {
      if (!wasSkipped && !pids.has(kill.pid)) {
        event.alsoKilled.push(kill);
        pids.add(kill.pid);
      }
      event.firstLine = Math.min(event.firstLine, number);
      event.lastLine = Math.max(event.lastLine, number);
    }
    event.killedPids = [...pids];
  }
}
