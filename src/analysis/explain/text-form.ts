export interface TextForm {
  /** Undefined for a form that is not recognised. */
  form: "kernel-log" | "journal" | "pod" | "pod-table" | "events" | "objects" | undefined;
  /** The first line that mentions an OOM, or 0 for a message of an object. It matters only if no kill was read. */
  unreadLine: number | undefined;
}

const CLOCK = "\\d\\d:\\d\\d:\\d\\d";
const KERNEL_LINE = new RegExp(
  [
    `^[\\s>]{0,40}(?:<\\d>|kern *: *\\w+ *: *)?\\[(?: *\\d+\\.\\d{6}|[^\\]]{6,30} ${CLOCK} \\d{4})\\]`,
    `^\\d{4}-\\d\\d-\\d\\dT${CLOCK},\\d{6}[+-]`,
    "^\\d,\\d+,\\d+,[-c+]",
    '^[^="]{0,120}?\\bkern(?:el)?: ',
    '"_TRANSPORT" ?: ?"kernel"',
  ].join("|"),
);
const JOURNAL_LINE = new RegExp(
  `^.{0,30}${CLOCK}\\S{0,20} (?:\\S{1,255} ){1,2}[^\\s:]{1,80}: |^-- |^\\{.{0,2000}"__CURSOR"`,
);
/** A log may have a few other lines, such as a prompt, or the second line of a message. */
const LEAST_SHARE_OF_LOG = 0.8;
/** The lines of a log are all alike, so its form is taken from its start. */
const LINES_SAMPLED = 20_000;
/** Each pattern must match somewhere. `kubectl describe pod` starts with the containers and ends with the QoS class. */
const MARKS = [
  ["pod", [/^[ \t\u00a0>]{0,40}Containers:/m, /^[ \t\u00a0>]{0,40}State: /m, /^[ \t\u00a0>]{0,40}QoS Class:/m]],
  ["pod-table", [/\bNAME\s{1,200}READY\s{1,40}STATUS\b/]],
  ["events", [/\bType\s{1,40}Reason\s{1,80}(?:Object|Age)\b/i]],
] as const;
const MENTION = /(?<![a-z])oom(?!d\b|_?score|_adj|lab)|oom.?kill|out.of.memory|kill(?:ed)? process/i;
const DESCRIBED_MESSAGE = /^[ \t\u00a0>]{0,40}(?:Reason:|Message:|Warning )/;
const HARMLESS = /Userspace Out-Of-Memory \(OOM\) Killer|OOM killer (?:en|dis)abled\./g;

export function mentionsOom(text: string): boolean {
  return MENTION.test(text) && MENTION.test(text.replace(HARMLESS, ""));
}

/** Tells which form a text has, from blocks of lines that go by once. */
export class FormReader {
  readonly #marks = new Set<RegExp>();
  #number = 1;
  #counts = { all: 0, kernel: 0, journal: 0 };
  #unreadLine: number | undefined;
  /** A pod's name or image may have the word too, so only its messages count. */
  #unreadMessageLine: number | undefined;

  add(block: string): void {
    const counts = this.#counts;
    const isSampled = counts.all < LINES_SAMPLED;
    if (!isSampled && this.#unreadLine !== undefined && counts.kernel > 0) return;
    const lines = block.split("\n");
    if (this.#unreadLine === undefined && mentionsOom(block))
      this.#unreadLine = this.#number + lines.findIndex(mentionsOom);
    const index = isSampled ? lines.findIndex((line) => DESCRIBED_MESSAGE.test(line) && mentionsOom(line)) : -1;
    if (index >= 0) this.#unreadMessageLine ??= this.#number + index;
    this.#number += lines.length - 1;
    if (!isSampled) {
      if (counts.kernel === 0 && block.includes(" kernel: ")) counts.kernel = 1;
      return;
    }
    for (const mark of MARKS.flatMap(([, marks]) => marks)) if (mark.test(block)) this.#marks.add(mark);
    for (const line of lines.filter((one) => /^ {0,8}\S/.test(one))) {
      counts.all += 1;
      if (KERNEL_LINE.test(line)) counts.kernel += 1;
      else if (JOURNAL_LINE.test(line)) counts.journal += 1;
    }
  }

  end(): TextForm {
    const { all, kernel, journal } = this.#counts;
    const isLog = all > 0 && kernel + journal >= all * LEAST_SHARE_OF_LOG;
    const marked = MARKS.find(([, marks]) => marks.every((mark) => this.#marks.has(mark)))?.[0];
    const form = isLog ? (kernel > 0 ? "kernel-log" : "journal") : marked;
    return { form, unreadLine: isLog ? this.#unreadLine : this.#unreadMessageLine };
  }
}
