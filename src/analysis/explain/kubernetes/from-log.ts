import { splitExport } from "../../../kernel/log/export-lines.ts";
import { detach } from "../../../kernel/log/line-filter.ts";
import { EVICTION_MANAGER, EvictionLog } from "./eviction-log.ts";
import { MAY_BE_A_MESSAGE, readMessage } from "./messages.ts";
import { about, type ReportedKill, type Subject } from "./reported-kill.ts";

/** Room for the kubelet's ranking of a full node. */
const LONGEST_RECORD = 32_768;
const MESSAGE_KEY = '(?:message|msg|note|log|line|err|error|payload|text|content|body|output|_raw)"? ?[:=] ?';
/** What stands before a message in a log line, an Event, a status or a chain of errors. Prose and settings have none of it. */
const STANDS_AS_EVIDENCE = new RegExp(
  [
    "^$|^Pod (?:was rejected: )?$|\\.(?:service|scope|slice): $",
    "\\d\\d:\\d\\d:\\d\\d|\\d{10}|\\d\\.\\d{6}\\]|\\w\\[\\d+\\]: |level=|\\.go:\\d",
    "\\b(?:Warning|Normal|Evicted|EvictionThresholdMet|SystemOOM|NodeHas\\w{1,20}|Failed\\w{0,20})[ '\",]",
    `${MESSAGE_KEY}|(?:failed|Active|from daemon|container process): `,
  ].join("|"),
  "i",
);
/** A quote right before the words makes them a search term, unless it opens the field that holds the message. */
const OPENS_MESSAGE = new RegExp(`(?:${MESSAGE_KEY}|\\] |[,;[])["']$|[^"'\`]$|^$`, "i");
const SYSLOG_HEAD =
  /(?:^|")((?:\S{1,12} +\d\d? |\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d[\d.:+Z-]{0,16}) ([\w.-]{1,253}) [^\s:]{1,80}: /;
const TIME = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?|(?<=\b[IWE])\d{4} \d\d:\d\d:\d\d/;
const NODE =
  /\b[Nn]ode\/([\w.-]+)|\bkubelet, ([\w.-]+)|\bNode +([a-z0-9][\w.-]*) +(?:Warning|Normal)|"_HOSTNAME" ?: ?"([\w.-]+)|\bnode="([\w.-]+)|\bobject="([\w.-]+)".{0,40} kind="Node"|\{Kind:"Node", Namespace:"?, Name:"([\w.-]+)/;
const POD_OF_LOG =
  /\b(?:pod|object)"?[=:] ?"([a-z0-9-]+)\/([a-z0-9.-]+)"|\{Kind:"Pod", Namespace:"([a-z0-9-]+)", Name:"([a-z0-9.-]+)"/;
const POD_BY_NAME =
  /[ "]([a-z0-9.-]{1,253})_([a-z0-9-]{1,63})\(|"pod":\{"name":"([a-z0-9.-]+)","namespace":"([a-z0-9-]+)"|PodSandboxMetadata\{Name:([a-z0-9.-]+),Uid:[\w-]+,Namespace:([a-z0-9-]+)/;
const POD_OF_EVENT =
  /(?:^|[\s,"])pod\/([\w.-]+)|^(?:\S+ +){1,5}?([a-z0-9][a-z0-9.-]*?)(?:\.[0-9a-f]{16})? +Pod +(?:spec\S+ +)?Warning |^([a-z0-9][a-z0-9.-]*-[a-z0-9]+) +Evicted /i;
const NAMESPACE_OF_EVENT = /^([a-z][a-z0-9-]*) +(?:\d|<)/;

/** Reads the messages in lines of logs and rows of Events, whatever export wraps them. */
export class LogReader {
  readonly #evictionsByNode = new Map<string | undefined, EvictionLog>();

  /** An eviction in the kubelet's log takes several lines, so it comes from `end`. */
  read(line: string): ReportedKill[] {
    if (!MAY_BE_A_MESSAGE.test(line) && !EVICTION_MANAGER.test(line)) return [];
    // CSV doubles its quotes.
    return splitExport(line).flatMap((piece) =>
      this.#readRecord(piece.slice(0, LONGEST_RECORD).replace(/"{2,}/g, '"').trim()),
    );
  }

  end(): ReportedKill[] {
    return [...this.#evictionsByNode.values()].flatMap((log) => log.end());
  }

  #readRecord(record: string): ReportedKill[] {
    const found = MAY_BE_A_MESSAGE.test(record) ? readMessage(record) : undefined;
    const start = found?.start ?? record.search(EVICTION_MANAGER);
    if (start < 0) return [];
    const before = record.slice(0, start);
    const isLoneKlog = !found && before === '"';
    if (!isLoneKlog && !(STANDS_AS_EVIDENCE.test(before) && OPENS_MESSAGE.test(before.slice(-24)))) return [];
    const { node, time, ...pod } = subjectOf(detach(record));
    if (found) return [about(found.kill, { node, time, ...pod })];
    const log = this.#evictionsByNode.get(node) ?? new EvictionLog();
    this.#evictionsByNode.set(node, log);
    log.add(record.slice(start), { node, time });
    return [];
  }
}

function subjectOf(record: string): Subject {
  const [, syslogTime, host] = SYSLOG_HEAD.exec(record) ?? [];
  const logged = POD_OF_LOG.exec(record)?.slice(1).filter(Boolean);
  const named = POD_BY_NAME.exec(record)?.slice(1).filter(Boolean).reverse();
  const ofEvent = POD_OF_EVENT.exec(record)?.slice(1).find(Boolean);
  const [namespace, pod] = logged ?? named ?? [ofEvent && NAMESPACE_OF_EVENT.exec(record)?.[1], ofEvent];
  const node = NODE.exec(record)?.slice(1).find(Boolean) ?? host;
  return { node, time: syslogTime ?? TIME.exec(record)?.[0], namespace, pod };
}
