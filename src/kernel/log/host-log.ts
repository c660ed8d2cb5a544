import { GroupKill } from "./group-kill.ts";
import type { KernelLine } from "./line-filter.ts";
import { type Moment, secondsBetween } from "./line-prefix.ts";
import type { OomEvent } from "./oom-event.ts";
import {
  emptyReport,
  isAboutOom,
  isOver,
  isStrayTrace,
  type LoggedKillLine,
  note,
  type Report,
  victimWithoutKillLine,
} from "./report.ts";
import { isCgroupCause, toEvent } from "./report-event.ts";
import { parseSummary } from "./summary-line.ts";
import { parseTable } from "./task-table.ts";

const LONGEST_REPEAT_SECONDS = 10;

/** Turns one kernel's lines into events. The lines must come oldest first. */
export class HostLog {
  readonly events: OomEvent[] = [];
  /** Reaped processes whose kill the log does not show. */
  readonly strays: LoggedKillLine[] = [];
  foundNoKillable = false;
  hasUnfinishedReport = false;
  readonly #killed = new Map<number, LoggedKillLine>();
  #report = emptyReport();
  #latest: { event: OomEvent; choice: LoggedKillLine } | undefined;
  #group: GroupKill | undefined;
  /** Whether the cgroup path of the latest event's victim was cut short. */
  #isCgroupCut = false;

  add(line: KernelLine): void {
    const { message, number, moment } = line;
    if (isStrayTrace(this.#report, line)) return;
    if (isOver(this.#report, line)) this.#endReport();
    if (message.kind === "killed" || message.kind === "skipped") {
      this.#addKill({ ...message, number, moment, wasSkipped: message.kind === "skipped" });
    } else if (message.kind === "reaped") {
      this.#addReaped({ ...message, number, moment });
    } else if (message.kind === "sharer") {
      this.#addSharer({ ...message, number, moment });
    } else if (message.kind === "group") {
      this.#startGroup(message.text, moment);
    } else if (message.kind === "no-killable") {
      this.foundNoKillable = true;
      this.#report = emptyReport();
    } else {
      note(this.#report, line);
      if (message.kind === "suppressed" || isAboutOom(this.#report)) this.#endGroup();
    }
  }

  end(): void {
    this.#endReport();
    this.#endGroup();
  }

  #addKill(line: LoggedKillLine): void {
    if (!isAboutVictim(this.#report, line)) this.#endReport();
    const earlier = this.#killed.get(line.kill.pid);
    this.#killed.set(line.kill.pid, line);
    if (!this.#report.last && (this.#group?.admit(line) || (earlier && isRepeat(earlier, line)))) return;
    this.#addEvent(line);
  }

  #addSharer(line: LoggedKillLine): void {
    if (!this.#latest || this.#killed.has(line.kill.pid)) return;
    this.#killed.set(line.kill.pid, line);
    this.#latest.event.alsoKilled.push(line.kill);
    this.#latest.event.killedPids.push(line.kill.pid);
  }

  /** The reaper runs late, so its line may fall within the next report. */
  #addReaped(line: LoggedKillLine): void {
    if (this.#killed.has(line.kill.pid)) return;
    if (this.#report.rowPids.has(line.kill.pid)) this.#report.reaped ??= line;
    else this.strays.push(line);
  }

  #startGroup(text: string, moment: Moment): void {
    this.#endReport();
    const released = this.#group?.releaseLast();
    if (released) this.#addEvent(released);
    if (!this.#latest || this.#group) return;
    const { event, choice } = this.#latest;
    const cgroup = /^Tasks in (.*) are going/s.exec(text)?.[1] ?? "";
    const known = event.victimCgroup ?? cgroup;
    if (!known.startsWith(cgroup) && !(cgroup.startsWith(known) && this.#isCgroupCut)) return;
    if ((secondsBetween(choice.moment, moment) ?? 0) > LONGEST_REPEAT_SECONDS) return;
    if (cgroup.startsWith(known)) event.victimCgroup = cgroup;
    this.#group = new GroupKill(event, choice);
  }

  #endGroup(): void {
    this.#group?.end();
    this.#group = undefined;
    this.#latest = undefined;
  }

  #endReport(): void {
    const victim = victimWithoutKillLine(this.#report);
    if (victim) this.#addEvent(victim);
    else if (isAboutOom(this.#report)) this.hasUnfinishedReport = true;
    this.#report = emptyReport();
  }

  #addEvent(choice: LoggedKillLine): void {
    this.#endGroup();
    const event = toEvent(this.#report, choice);
    this.events.push(event);
    this.#killed.set(choice.kill.pid, choice);
    this.#latest = { event, choice };
    this.#isCgroupCut = !/, ?task=/.test(this.#report.summary ?? ",task=");
    this.#report = emptyReport();
  }
}

/** A cut can leave the start of one report before the kill of another. */
function isAboutVictim(report: Report, { kill, cause }: LoggedKillLine): boolean {
  const { chosen, details, header, rows } = report;
  // A kernel that prints a "Kill process" line puts the cause on that line, and not on the "Killed process" line.
  if (chosen) return cause === null;
  const named = parseSummary(report.summary).victim?.pid;
  // If a process's first thread has exited, the kill line names another thread.
  if (named !== undefined)
    return (
      named === kill.pid || parseTable(header, rows).rows.some(({ pid, tgid }) => pid === kill.pid && tgid === named)
    );
  if (!isAboutOom(report) && rows.length === 0) return false;
  return cause === null || (isCgroupCause(cause) ? details.ramPages : details.limitKib) === undefined;
}

/** A group kill logs its victim twice, and a filtered log may lack the line between the two. */
function isRepeat(earlier: LoggedKillLine, { kill, moment }: LoggedKillLine): boolean {
  return earlier.kill.name === kill.name && (secondsBetween(earlier.moment, moment) ?? 0) <= LONGEST_REPEAT_SECONDS;
}
