/** Keys of YAML, JSON and `kubectl describe` whose values say what to run or look for, and not what happened. */
const SETTINGS =
  "env|args|command|annotations|labels|stringData|binaryData|expr|query|queries|patterns?|regexp?|match(?:ers)?|filters?|description|summary|script|rules";
const DESCRIBED_SETTINGS = "Environment|Args|Command|Annotations|Labels|Spec";
/** Exports of logs use `data` and `value` in JSON, so those count only as YAML writes them. */
const KEY = `(?:"(?:${SETTINGS}|spec)"|${SETTINGS}|${DESCRIBED_SETTINGS}|spec|data|value|run):(?= |$)`;
const OPENING = new RegExp(`^([ >-]{0,200})${KEY}`);
const MAY_OPEN = new RegExp(`^[ \\t\\u00a0>-]{0,200}(?:${KEY.replace("(?= |$)", "")}|(?:Name|Image):|Data *$)`, "m");
/** Lists of `kubectl describe`, each with the line that ends it where a paste lost its indentation. */
const FLAT_LISTS = [
  [/^(?:Labels|Annotations):/, /^(?:[A-Z][\w ]{1,30}:|$)/],
  [
    /^(?:Environment|Args|Command):/,
    /^(?:(?:Args|State|Last State|Limits|Requests|Mounts|Conditions|Volumes|QoS Class|Events|Name):|$)/,
  ],
] as const;
/** A comment, a shell's prompt, an option, or the setting of a variable. */
const QUOTING_LINE =
  /^[ \t>]{0,200}(?:#(?!012)|\/\/|\$ |(?:- )?["']?--[a-z]|export |(?!MESSAGE=)[A-Z][A-Z_\d]{2,80}=).*/gm;
/** A command or a query within a line, up to the end of that line in an export. */
const QUOTING_TAIL =
  /(?:\b(?:z?e?grep|rg|echo|printf|logger|awk|sed|jq)(?: -[\w-]{1,20}){0,4} \\?["']|COMMAND=|CMD \(|\|[=~] ?\\?["`]|\b(?:query|expr|args|cmd)=\\?["[]).*?(?=\\n|(?<!\\)"[,}\]]|$)/gm;
const JSON_STRING = '"(?:[^"\\\\\\n]|\\\\.)*"?';
/** The same settings in JSON that is all on one line. */
const INLINE_SETTING = new RegExp(
  `"(?:${SETTINGS})": ?(?:${JSON_STRING}|\\[(?:${JSON_STRING}|[^"\\]\\n])*|\\{(?:${JSON_STRING}|[^"}\\n])*)`,
  "g",
);
/** The kubelet logs a container's whole spec when the container fails to start. */
const LOGGED_SPEC = /&Container\{.*?(?=\} start failed in pod|\\n|$)/gm;

/**
 * Blanks the text that only quotes the words of a kill: arguments, env values, annotations, ConfigMaps, queries and
 * comments. Every line keeps its number, and every key stays.
 */
export class QuotedTextFilter {
  /** Of the key whose value the present lines are. */
  #open: { indent: number; flatEnd?: RegExp } | "config-map" | undefined;
  #isDescribed = false;
  #previous = "";

  filter(block: string): string {
    const outside =
      this.#open || MAY_OPEN.test(block)
        ? block.replace(/^.*\n|^.+/gm, (line) => this.#filterLine(line.trimEnd()) + (line.endsWith("\n") ? "\n" : ""))
        : block;
    return outside
      .replace(QUOTING_LINE, "")
      .replace(INLINE_SETTING, "")
      .replace(LOGGED_SPEC, "")
      .replace(QUOTING_TAIL, "");
  }

  #filterLine(pasted: string): string {
    const line = pasted.replace(/[\t\u00a0]/g, " ");
    const text = line.replace(/^[ >]+/, "");
    const startsConfigMap = this.#previous === "Data" && text === "====";
    this.#previous = text;
    if (this.#isInValue(line, text)) return "";
    this.#isDescribed ||= /^(?:Name|Image):/.test(text);
    const [opening, before = ""] = OPENING.exec(line) ?? [];
    const isList = this.#isDescribed && !text.endsWith("<none>");
    const flatEnd = isList ? FLAT_LISTS.find(([key]) => key.test(text))?.[1] : undefined;
    this.#open = startsConfigMap ? "config-map" : opening ? { indent: before.length, flatEnd } : undefined;
    return opening ?? pasted;
  }

  #isInValue(line: string, text: string): boolean {
    const open = this.#open;
    if (open === undefined) return false;
    if (open === "config-map") return !/^(?:BinaryData$|Events:)/.test(text);
    const indent = line.length - text.length;
    if (text !== "" && indent > open.indent) {
      open.flatEnd = undefined;
      return true;
    }
    if (open.flatEnd) return !open.flatEnd.test(text);
    // YAML writes a list at the indentation of its key.
    return text === "" || (indent === open.indent && text.startsWith("- "));
  }
}
