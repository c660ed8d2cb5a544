import { InputError } from "../../util/errors.ts";
import { type Moment, type ParsedLine, parseLine } from "./line-prefix.ts";
import { type Message, recognise } from "./message.ts";

export interface KernelLine {
  number: number;
  moment: Moment;
  message: Message;
}

export const MOST_REPORT_LINES = 200_000;
const MOST_REPORT_CHARACTERS = 40_000_000;
/** Twice what the kernel puts in one record. */
const LONGEST_MESSAGE = 2048;
const LONGEST_NAME = 15;
/** A cheap test that rejects most lines of a journal. It must match every line that `recognise` knows. */
const MAY_MATTER =
  /oom[-_]|OOM v|ill(?:ed)? process|killable|pages|swap|usage \d|Tasks? in |limit of|stats for|ainted|[RE]IP: |mems_allowed|\d\*\d|pid *\]|\d\](?: +\d|\s*$)|task(?:_memcg)?=|_oom|suppressed|\. ?\.|…|⋮|[Ss]nip|SNIP|omitted|truncated|skipped|removed|\d more |dropped|"MESSAGE":\[|_anon:|(?:dirty|shmem|reclaimable|_file|free|tables):\d|(?:hugetlb|anon|shmem|dirty|writeback|kernel|slab|sock|_stack|pagetables|percpu|total_rss) \d/;
const OF_A_PROGRAM = /^[^[\](=]{0,120}\w(?<!kernel)\[\d+\]: /;
/** A field of JSON or CSV. Its key could be mistaken for the name of a process. */
const EXPORTED = /^\s*(?:"|\[ ?[{["])/;
const LOST_MESSAGES = /journald\[\d+\]: (?:Missed \d+ kernel messages|\/dev\/kmsg buffer overrun)/;
/** The last field of an `oom-kill:` line, or a pager's mark of a cut. */
const SUMMARY_END = /,\s*uid=\d+$|[>$…]$/;
const SUMMARY_REST = /^\S+(?:, \S+)*$|,pid=\d+/;
/** How syslog, kmsg and the journal's JSON show a line break within one record. */
const FOLD = /#012|\\x0a|\n/;
/** A table of Events may show the break between an old kernel's two lines as a space. */
const BEFORE_KILL = / (?<=sacrifice child )(?=Killed process )/;

/**
 * Handles a line that is not a plain kernel line, either by its form or because the log marks it as another program's.
 */
export type ForeignLineHandler = (line: string, number: number, isOfAProgram: boolean) => void;

/** Keeps the lines of a log that belong to OOM reports, separately for each host. */
export class LineFilter {
  readonly linesByHost = new Map<string, KernelLine[]>();
  readonly #onForeignLine: ForeignLineHandler | undefined;
  #lineNumber = 0;
  #keptLines = 0;
  #keptCharacters = 0;
  #latest: KernelLine[] | undefined;
  /** An `oom-kill:` line that has not reached its last field. */
  #wrapped: { text: string; line: KernelLine; lastNumber: number } | undefined;

  constructor(onForeignLine?: ForeignLineHandler) {
    this.#onForeignLine = onForeignLine;
  }

  add(pasted: string): void {
    const line = pasted.replace(/[\t\u00a0]/g, " ");
    this.#lineNumber += 1;
    if (line.includes("journald[") && LOST_MESSAGES.test(line)) this.#markCut();
    if (this.#continuesSummary(line) || !MAY_MATTER.test(line)) return;
    if (EXPORTED.test(line)) {
      this.#onForeignLine?.(line, this.#lineNumber, false);
      return;
    }
    const parsed = OF_A_PROGRAM.test(line) ? undefined : parseLine(line);
    if (!parsed || !this.addMessage(parsed, this.#lineNumber))
      this.#onForeignLine?.(line, this.#lineNumber, !parsed && !line.trimStart().startsWith("{"));
  }

  /** Whether the last message is an old kernel's "Kill process", on this line. Its "Killed process" comes next. */
  hasChoiceOn(lineNumber: number): boolean {
    const last = this.#latest?.at(-1);
    return last?.message.kind === "chosen" && last.number === lineNumber;
  }

  /** Counts a line that went to another filter. */
  skip(): void {
    this.#lineNumber += 1;
  }

  /** False if it is no part of a report. */
  addMessage({ host, moment, text: folded }: ParsedLine, lineNumber: number): boolean {
    this.#lineNumber = lineNumber;
    let isKept = false;
    for (const piece of unfold(folded)) {
      const text = piece.trim().slice(0, LONGEST_MESSAGE);
      const kind = recognise(text)?.kind;
      if (kind === "cut") this.#markCut();
      else if (kind) this.#keep(host, moment, text);
      isKept ||= kind !== undefined && kind !== "cut";
    }
    return isKept;
  }

  /** Terminals, mail and chat wrap the `oom-kill:` line, after a comma or anywhere else. */
  #continuesSummary(line: string): boolean {
    const wrapped = this.#wrapped;
    if (wrapped?.lastNumber !== this.#lineNumber - 1) return false;
    const rest = parseLine(line)?.text.trim() ?? "";
    const kind = recognise(rest)?.kind ?? "summary-rest";
    if (kind !== "summary-rest" || !SUMMARY_REST.test(rest) || wrapped.text.length > LONGEST_MESSAGE) return false;
    const text = detach(wrapped.text + rest);
    wrapped.line.message = { kind: "summary", text };
    this.#wrapped = SUMMARY_END.test(text) ? undefined : { ...wrapped, text, lastNumber: this.#lineNumber };
    return true;
  }

  #keep(host: string, moment: Moment, text: string): void {
    this.#keptLines += 1;
    this.#keptCharacters += host.length + (moment.printed?.length ?? 0) + text.length;
    if (this.#keptLines > MOST_REPORT_LINES || this.#keptCharacters > MOST_REPORT_CHARACTERS) {
      throw new InputError(
        `the log holds too many OOM reports: at line ${this.#lineNumber}, they exceed the limit of ${MOST_REPORT_LINES} lines or ${MOST_REPORT_CHARACTERS / 1e6} MB. Cut the log down to the time of the kill`,
      );
    }
    const message = recognise(detach(text));
    if (!message) return;
    this.#latest = this.linesByHost.get(host) ?? [];
    if (this.#latest.length === 0) this.linesByHost.set(detach(host), this.#latest);
    const printed = moment.printed && detach(moment.printed);
    const line = { number: this.#lineNumber, moment: { ...moment, printed }, message };
    this.#latest.push(line);
    const isWrapped = message.kind === "summary" && !SUMMARY_END.test(text);
    this.#wrapped = isWrapped ? { text: message.text, line, lastNumber: line.number } : undefined;
  }

  /** A mark of a cut, such as "...", names no host. So it is assigned to the host of the line before it. */
  #markCut(): void {
    const last = this.#latest?.at(-1);
    if (last && last.message.kind !== "cut")
      this.#latest?.push({ number: this.#lineNumber, moment: last.moment, message: { kind: "cut" } });
  }
}

/** A break within a process's name starts no new message. */
function unfold(text: string): string[] {
  const pieces = text.split(FOLD);
  if (pieces.length === 1)
    return BEFORE_KILL.test(text) && recognise(text.slice(0, LONGEST_MESSAGE)) ? text.split(BEFORE_KILL) : pieces;
  const whole = recognise(text.slice(0, LONGEST_MESSAGE));
  const afterBreak = pieces.slice(1).join("\n");
  if (whole?.kind === "row") return afterBreak.length < LONGEST_NAME ? [text] : pieces;
  if (whole?.kind === "summary") return /^.{0,14},pid=\d+,uid=\d+$/s.test(afterBreak) ? [text] : pieces;
  const nameParts = whole && "kill" in whole ? whole.kill.name.split(FOLD) : [];
  return nameParts.length > 1 && nameParts.join("\n").length <= LONGEST_NAME ? [text] : pieces;
}

/** A slice of a string keeps the whole of it alive, here a chunk of the stream. */
export function detach(text: string): string {
  return Buffer.from(text).toString();
}
