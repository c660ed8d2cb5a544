import { findEmbeddedMessages } from "./embedded-message.ts";
import { inWholeRecords } from "./export-lines.ts";
import { type Hint, OTHER_KILLERS, showsSignOf } from "./hints.ts";
import { LineFilter } from "./line-filter.ts";
import type { OomEvent } from "./oom-event.ts";
import { assemble, checkEventCount, eventsOf } from "./parse-log.ts";
import { emptyReport, type LoggedKillLine } from "./report.ts";
import { toEvent } from "./report-event.ts";

export interface LogReading {
  events: OomEvent[];
  content: "empty" | "binary" | "text";
  hints: Hint[];
}

const SAMPLE_LENGTH = 8192;
const NOT_TEXT = /[^\P{Cc}\s]|\uFFFD/gu;
const LARGEST_SHARE_NOT_TEXT = 0.1;
const KILL_WITHOUT_CAUSE = /^[\s>|]{0,400}Killed process /;

/** `onText` sees all of the text, in blocks of whole lines, and returns the part of it to read. */
export async function readKernelLog(
  chunks: AsyncIterable<string>,
  onText: (block: string) => string = (block) => block,
): Promise<LogReading> {
  const [embedded, ofPrograms] = [new LineFilter(), new LineFilter()];
  const addEmbedded = (target: LineFilter, line: string, lineNumber: number): void => {
    for (const message of findEmbeddedMessages(line)) target.addMessage(message, lineNumber);
  };
  const filter = new LineFilter((line, lineNumber, isOfAProgram) =>
    addEmbedded(isOfAProgram ? ofPrograms : embedded, line, lineNumber),
  );
  const hints = new Set<Hint>();
  let sample = "";
  let hasNul = false;
  let number = 0;
  let isInLine = false;
  for await (const lines of inWholeRecords(chunks)) {
    // A crash leaves runs of NULs in a syslog.
    hasNul ||= lines.includes("\0");
    const whole = lines.replace(/\0+/g, "").replace(/\r\n?/g, "\n");
    if (sample.length < SAMPLE_LENGTH) sample += whole.trim().slice(0, SAMPLE_LENGTH);
    const block = onText(whole);
    for (const killer of OTHER_KILLERS) if (!hints.has(killer) && showsSignOf(killer, block)) hints.add(killer);
    for (const line of block.replace(/\n$/, "").split("\n")) {
      if (isInLine) {
        addEmbedded(embedded, line, number);
        isInLine = false;
        continue;
      }
      // The second line of an Event has no prefix, and so looks like the kernel's own.
      const started = KILL_WITHOUT_CAUSE.test(line) && [embedded, ofPrograms].find((one) => one.hasChoiceOn(number));
      number += 1;
      if (started) {
        filter.skip();
        addEmbedded(started, line, number);
      } else filter.add(line);
    }
    isInLine = !whole.endsWith("\n");
  }
  const [own, inOtherForms] = [assemble(filter), assemble(embedded)];
  const logs = [...own, ...inOtherForms];
  let events = joinEvents(eventsOf(own), eventsOf(inOtherForms));
  // Any program can print text that looks like a kernel message, and some programs repeat the kernel's. Such lines
  // count only if the kernel's own lines show no kill.
  if (events.length === 0) events = eventsOf(assemble(ofPrograms));
  if (events.length === 0) events = secondHandEvents(logs.flatMap(({ strays }) => strays));
  if (logs.some((log) => log.foundNoKillable)) hints.add("no-killable");
  if (logs.some((log) => log.hasUnfinishedReport)) hints.add("unfinished-report");
  const content = events.length > 0 ? "text" : classify(sample, hasNul);
  return { events, content, hints: content === "text" ? [...hints].sort() : [] };
}

/** A paste may have a kill both as the kernel logged it and as an Event. */
function joinEvents(own: OomEvent[], others: readonly OomEvent[]): OomEvent[] {
  const killed = new Set(
    own.flatMap(({ victim, alsoKilled }) => [victim, ...alsoKilled].map(({ pid, name }) => `${pid} ${name}`)),
  );
  const further = others.filter(({ victim: { pid, name } }) => !killed.has(`${pid} ${name}`));
  checkEventCount(own.length + further.length);
  return further.length > 0 ? [...own, ...further].sort((a, b) => a.firstLine - b.firstLine) : own;
}

/**
 * The reaper's lines do not show whether a process was the victim or died in a group kill. So they count only if the
 * log has no other evidence.
 */
function secondHandEvents(killLines: readonly LoggedKillLine[]): OomEvent[] {
  const byPid = new Map(killLines.map((killLine) => [killLine.kill.pid, killLine]));
  checkEventCount(byPid.size);
  return [...byPid.values()].sort((a, b) => a.number - b.number).map((killLine) => toEvent(emptyReport(), killLine));
}

function classify(sample: string, hasNul: boolean): LogReading["content"] {
  if (sample === "") return hasNul ? "binary" : "empty";
  return (sample.match(NOT_TEXT)?.length ?? 0) > sample.length * LARGEST_SHARE_NOT_TEXT ? "binary" : "text";
}
