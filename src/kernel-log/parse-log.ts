import { InputError } from "../errors.ts";
import { HostLog } from "./host-log.ts";
import { oldestFirst } from "./line-order.ts";
import { LineSieve } from "./line-sieve.ts";
import type { OomEvent } from "./oom-event.ts";

export const MOST_EVENTS = 20_000;

export function parseKernelLog(text: string): OomEvent[] {
  const sieve = new LineSieve();
  for (const line of text.split(/\r\n?|\n/)) sieve.add(line);
  return eventsOf(assemble(sieve));
}

export function assemble({ linesByHost }: LineSieve): HostLog[] {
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
