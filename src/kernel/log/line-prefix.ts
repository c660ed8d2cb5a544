/** When a line was written. A log may give either clock, both or none. */
export interface Moment {
  printed: string | null;
  uptimeSeconds: number | null;
  secondOfDay: number | null;
}

/** A line of a log, without the prefix that the logger put before the kernel's message. */
export interface ParsedLine {
  /** Empty where the log names none. */
  host: string;
  moment: Moment;
  text: string;
}

const SECONDS_PER_DAY = 86_400;
const PRIORITIES_PER_FACILITY = 8;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours start with the escape character
export const COLOUR: RegExp = /\x1b\[[\d;]*[mK]/g;
const QUOTING = /^[\s>|`\uFFFD]+/;
const KMSG = /^(\d+),\d+,(\d+),[^;]*;/;
const PRIORITY = /^<(\d+)>(?:1 )?/;
const KERNEL_TAG = /(?:^|\s)(?:kern\.\w+ )?kernel(?:(?:\[\d*\])?:| - - -)\s*(?:: )?/;
/** A time, then perhaps a zone or year, and a host. Another program's tag would end in a colon. */
const SYSLOG_HEAD = /^(.*(?:\d:\d\d:\d\d|\d\.\d{6})\S*(?: [A-Z]{3,5}(?= )| [-+\d]{3,5}(?= |$))?)(?:\s+(\S*[^\s:]))?$/;
const PROGRAM_TAG = /\S\[\d+\]: |[a-z]: .*\d:\d\d:\d\d.*\d:\d\d:\d\d|\d:\d\d:\d\d.*[a-z]: /;
const LONGEST_SYSLOG_HEAD = 200;
/** What grep puts first: a file's name, a line's number or both. */
const GREP_PLACE = /^(?:[\w./-]*[a-z/][\w./-]*:(?:\d+:)?|\d+[:-](?=[[A-Za-z]))(?=\S)/;
/** `dmesg -x` and Talos. */
const FACILITY = /^(?:(\S+): +)?kern *: *[a-z]+ *: */;
const HOST_BEFORE_UPTIME = /^([\w.-]+): +(?=\[ *\d+\.\d+\])/;
const ISO_TIME = /^(\d{4}-\d\d-\d\dT\S+) +/;
/** A time in any language, or a caller's id. A bare number in brackets starts a row of the table. */
const BRACKET = /^\[(?! *\d+ *\])(?=[^\]]*\d)([^\]]{1,80})\]:?\s*/;
const CALLER_ID = /^[TC]\d+$/;

/** Undefined for a line that is marked as not the kernel's. */
export function parseLine(rawLine: string): ParsedLine | undefined {
  const line = rawLine.replace(COLOUR, "").replace(QUOTING, "").trimEnd();
  if (line.startsWith("{")) return parseJournalEntry(line);
  const [marker = "", priority, microseconds] = KMSG.exec(line) ?? PRIORITY.exec(line) ?? [];
  if (Number(priority) >= PRIORITIES_PER_FACILITY) return undefined;
  const rest = line.slice(marker.length);
  if (microseconds === undefined) return parseSyslogLine(rest) ?? parseDmesgLine(rest, "", null);
  const moment = { printed: microseconds, uptimeSeconds: Number(microseconds) / 1e6, secondOfDay: null };
  return { host: "", moment, text: unescapeKmsg(rest).trimStart() };
}

/** Null where the two have no clock in common. */
export function secondsBetween(a: Moment, b: Moment): number | null {
  if (a.uptimeSeconds !== null && b.uptimeSeconds !== null) return Math.abs(a.uptimeSeconds - b.uptimeSeconds);
  if (a.secondOfDay === null || b.secondOfDay === null) return null;
  const seconds = Math.abs(a.secondOfDay - b.secondOfDay);
  return Math.min(seconds, SECONDS_PER_DAY - seconds);
}

function parseSyslogLine(line: string): ParsedLine | undefined {
  const tag = KERNEL_TAG.exec(line.slice(0, LONGEST_SYSLOG_HEAD));
  if (!tag) return undefined;
  const head = line.slice(0, tag.index).trimEnd();
  const rest = line.slice(tag.index + tag[0].length);
  const [, time, host = ""] = SYSLOG_HEAD.exec(head) ?? [];
  if (time === undefined) return /^[\w.-]*$/.test(head) ? parseDmesgLine(rest, head, null) : undefined;
  // A process's name may look like a syslog prefix. In that case, a table row or a bracket comes before the tag.
  if (PROGRAM_TAG.test(head) || /\] .*\d/.test(time)) return undefined;
  return parseDmesgLine(rest, host, time.replace(GREP_PLACE, "").replace(/^\[ *|\]$/g, ""));
}

function parseDmesgLine(line: string, knownHost: string, knownTime: string | null): ParsedLine {
  let text = line;
  const take = (pattern: RegExp): string | undefined => {
    const match = pattern.exec(text);
    if (match) text = text.slice(match[0].length);
    return match?.[1];
  };
  take(/^(?:[\w./-]+:(?:\d+:)?|\d+-)(?=\[)/);
  const host = take(FACILITY) ?? take(HOST_BEFORE_UPTIME) ?? knownHost;
  const times = [knownTime, take(ISO_TIME), take(BRACKET), take(BRACKET), take(BRACKET)]
    .map((time) => time?.trim() ?? "")
    .filter((time) => time !== "" && !CALLER_ID.test(time));
  return { host, moment: momentOf(times), text };
}

export function momentOf(times: readonly string[]): Moment {
  const uptime = times.findLast((time) => /^\d+\.\d+(?: |$)/.test(time));
  const clock = /(?<!\d)(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)/.exec(times.join(" "));
  const [hours = 0, minutes = 0, seconds = 0] = clock?.slice(1).map((part) => Number(part.replace(",", "."))) ?? [];
  return {
    printed: times[0] ?? null,
    uptimeSeconds: uptime === undefined ? null : Number.parseFloat(uptime),
    secondOfDay: clock && (hours * 60 + minutes) * 60 + seconds,
  };
}

function parseJournalEntry(line: string): ParsedLine | undefined {
  let entry: Record<string, unknown>;
  try {
    entry = JSON.parse(line);
  } catch {
    return undefined;
  }
  const field = (name: string): string | null => {
    const value = entry[name];
    // The journal gives a value with unprintable characters as its bytes.
    if (Array.isArray(value)) return Buffer.from(value.filter(Number.isInteger)).toString();
    return typeof value === "string" ? value : null;
  };
  if ((field("_TRANSPORT") ?? field("SYSLOG_IDENTIFIER") ?? "kernel") !== "kernel") return undefined;
  const microseconds = Number(field("_SOURCE_MONOTONIC_TIMESTAMP") ?? field("__MONOTONIC_TIMESTAMP"));
  return {
    host: field("_HOSTNAME") ?? "",
    moment: { printed: field("__REALTIME_TIMESTAMP"), uptimeSeconds: microseconds / 1e6 || null, secondOfDay: null },
    text: field("MESSAGE")?.trim() ?? "",
  };
}

function unescapeKmsg(text: string): string {
  return text.replace(/(?:\\x[0-9a-f]{2})+/g, (bytes) => Buffer.from(bytes.replaceAll("\\x", ""), "hex").toString());
}
