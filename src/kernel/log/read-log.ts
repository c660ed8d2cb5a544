import { type Hint, OTHER_KILLERS, showsSignOf } from "./hints.ts";
import { LineFilter } from "./line-filter.ts";
import type { OomEvent } from "./oom-event.ts";
import { assemble, checkEventCount, eventsOf, MOST_EVENTS } from "./parse-log.ts";
import { parseRelayedEvent } from "./relayed-event.ts";
import { emptyReport, type LoggedKillLine } from "./report.ts";
import { toEvent } from "./report-event.ts";

export interface LogReading {
  events: OomEvent[];
  content: "empty" | "binary" | "text";
  hints: Hint[];
}

const LONGEST_LINE = 65_536;
const SAMPLE_LENGTH = 8192;
const NOT_TEXT = /[^\P{Cc}\s]|\uFFFD/gu;
const LARGEST_SHARE_NOT_TEXT = 0.1;
const NO_MOMENT = { printed: null, uptimeSeconds: null, secondOfDay: null };

export async function readKernelLog(source: AsyncIterable<Uint8Array>): Promise<LogReading> {
  const filter = new LineFilter();
  const hints = new Set<Hint>();
  const relayedEvents = new Map<number, LoggedKillLine>();
  let sample = "";
  let hasNul = false;
  let number = 0;
  for await (const block of readBlocks(source, () => {
    hasNul = true;
  })) {
    if (sample.length < SAMPLE_LENGTH) sample += block.trim().slice(0, SAMPLE_LENGTH);
    for (const killer of OTHER_KILLERS) if (!hints.has(killer) && showsSignOf(killer, block)) hints.add(killer);
    for (const wholeLine of block.split("\n")) {
      const line = wholeLine.slice(0, LONGEST_LINE);
      number += 1;
      filter.add(line);
      const relayed = relayedEvents.size <= MOST_EVENTS && parseRelayedEvent(line);
      if (relayed && (relayedEvents.get(relayed.kill.pid)?.virtualKib ?? null) === null)
        relayedEvents.set(relayed.kill.pid, { ...relayed, number, moment: NO_MOMENT });
    }
  }
  const logs = assemble(filter);
  let events = eventsOf(logs);
  if (events.length === 0)
    events = secondHandEvents([...logs.flatMap(({ strays }) => strays), ...relayedEvents.values()]);
  if (logs.some((log) => log.foundNoKillable)) hints.add("no-killable");
  if (logs.some((log) => log.hasUnfinishedReport)) hints.add("unfinished-report");
  const content = events.length > 0 ? "text" : classify(sample, hasNul);
  return { events, content, hints: content === "text" ? [...hints].sort() : [] };
}

/** Whole lines, as many at a time as have arrived. A crash leaves runs of NULs in a syslog, so those are dropped. */
async function* readBlocks(source: AsyncIterable<Uint8Array>, onNul: () => void): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unfinished = "";
  let isAfterCr = false;
  for await (const chunk of source) {
    if (chunk.includes(0)) onNul();
    const decoded = decoder.decode(chunk, { stream: true }).replace(/\0+/g, "");
    // A chunk may end between the two halves of a CRLF.
    const text = decoded.slice(isAfterCr && decoded.startsWith("\n") ? 1 : 0).replace(/\r\n?/g, "\n");
    isAfterCr = decoded.endsWith("\r");
    const end = text.lastIndexOf("\n");
    if (end >= 0) {
      yield unfinished + text.slice(0, end);
      unfinished = "";
    }
    if (unfinished.length < LONGEST_LINE) unfinished += text.slice(end + 1);
  }
  yield unfinished + decoder.decode();
}

/** These cannot tell a choice from a group's member, so they count only where the log has nothing better. */
function secondHandEvents(killLines: readonly LoggedKillLine[]): OomEvent[] {
  const byPid = new Map(killLines.map((killLine) => [killLine.kill.pid, killLine]));
  checkEventCount(byPid.size);
  return [...byPid.values()].sort((a, b) => a.number - b.number).map((killLine) => toEvent(emptyReport(), killLine));
}

function classify(sample: string, hasNul: boolean): LogReading["content"] {
  if (sample === "") return hasNul ? "binary" : "empty";
  return (sample.match(NOT_TEXT)?.length ?? 0) > sample.length * LARGEST_SHARE_NOT_TEXT ? "binary" : "text";
}
