import { InputError } from "../../util/errors.ts";
import { HostLog } from "./host-log.ts";
import { LineFilter } from "./line-filter.ts";
import { oldestFirst } from "./line-order.ts";
import type { OomEvent } from "./oom-event.ts";

export const MOST_EVENTS = 20_000;

export function parseKernelLog(text: string): OomEvent[] {
  const filter = new LineFilter();
  for (const line of text.split(/\r\n?|\n/)) filter.add(line);
  return eventsOf(assemble(filter));
}

export function assemble({ linesByHost }: LineFilter): HostLog[] {
  let eventCount = 0;
  return [...linesByHost.values()].map((lines) => {
    const log = new HostLog();
    for (const line of oldestFirst(lines)) {
      log.add(line);
      checkEventCount(eventCount + log.events.length);
    }
    log.end();
    eventCount += log.events.length;
    checkEventCount(eventCount);
    return log;
  });
}

/** One host's events are oldest first. Those of several are in the order of the log. */
export function eventsOf(logs: readonly HostLog[]): OomEvent[] {
  const withEvents = logs.filter(({ events }) => events.length > 0);
  const events = withEvents.flatMap((log) => log.events);
  return withEvents.length > 1 ? events.sort((a, b) => a.firstLine - b.firstLine) : events;
}

export function checkEventCount(count: number): void {
  if (count > MOST_EVENTS)
    throw new InputError(`the log holds more than ${MOST_EVENTS} OOM kills. Cut it down to the time of the kill`);
}
