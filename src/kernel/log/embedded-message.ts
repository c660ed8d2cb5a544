import { splitExport } from "./export-lines.ts";
import { momentOf, type ParsedLine } from "./line-prefix.ts";
import { recognise } from "./message.ts";

const UPTIME = /\[ *\d+\.\d{3,}\](?:\[ *[TC]\d+\])?:?\s*/;
/** The first words of kernel messages that no other text starts with. */
const MESSAGE_START = new RegExp(
  [
    "(?:Memory cgroup o|O)ut of memory(?: \\([\\w ]+\\))?: (?:[Kk]ill|OOM victim)",
    "(?:Kill(?:ed)? process|oom_reaper: reaped process) \\d",
    "oom-kill:constraint=",
    "(?:Tasks? in|Memory cgroup stats for) /",
    '[^\\s"]{1,16} invoked oom-killer: ',
    "\\[ *pid *\\] +uid ",
    "\\[ *\\d{1,7}\\](?: +-?\\d+){6}",
    "(?:memory(?:\\+swap)?|kmem|swap): usage \\d",
    "(?:Free|Total) swap += ",
    "\\b\\d{1,15} pages (?:RAM|reserved)",
    "CPU: \\d+ (?:UID|PID): ",
    "Node \\d+ hugepages_total=",
  ].join("|"),
);
/** A quote that ends a string of JSON, YAML, CSV or Go, or the brace that ends a printed struct. */
const MESSAGE_END = /\\*"|'?\s*[}|]\s*$|\}\]?(?:[\s,]|$)|'\s*$/;
/** Where a message with no distinctive first words may start, such as a line of statistics. */
const FIELD_START = /kernel: +|(?:^|[:,] ?)" *|^ */g;
const LONGEST_RECORD = 2048;
const CLOCK = /(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d+)?Z?/;

/** The kernel's messages in a line of any other form: a hypervisor's log, an Event, a log shipper's JSON. */
export function findEmbeddedMessages(line: string): ParsedLine[] {
  return splitExport(line).flatMap((piece) => {
    const uptime = UPTIME.exec(piece);
    const starts = [uptime ? uptime.index + uptime[0].length : -1, piece.search(MESSAGE_START)];
    const textAt = (start: number): string =>
      piece
        .slice(start, start + LONGEST_RECORD)
        .split(MESSAGE_END, 1)[0]
        ?.trim() ?? "";
    const start =
      starts.find((one) => one >= 0 && recognise(textAt(one))) ??
      [...piece.slice(0, LONGEST_RECORD).matchAll(FIELD_START)]
        .map(({ 0: mark, index }) => index + mark.length)
        .find((one) => recognise(textAt(one))?.kind === "details");
    if (start === undefined) return [];
    const time = uptime && uptime.index < start ? /[\d.]+/.exec(uptime[0]) : CLOCK.exec(piece.slice(0, start));
    return { host: "", moment: momentOf(time ? [time[0]] : []), text: textAt(start) };
  });
}
