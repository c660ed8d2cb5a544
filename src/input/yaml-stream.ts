import { CORE_SCHEMA, constructFromEvents, type Event, mergeTag, parseEvents, YAMLException } from "js-yaml";
import { InputError } from "../util/errors.ts";
import { formatBytes, MiB } from "../util/quantity.ts";
import { countLineEnds } from "../util/text.ts";
import { type Field, fieldAt, isMapping, type Trim } from "./field.ts";
import { AliasBudget, hasAnchorName } from "./yaml-aliases.ts";

/** `AliasBudget` also limits merges. */
const OPTIONS = { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxTotalMergeKeys: -1 };
/** The limit for text that must be parsed in one piece. Parsing takes over ten times the text's size in memory. */
const LONGEST_PIECE = 64 * MiB;
const DOCUMENT_START = /^(?=---(?: |$))/m;
const LIST_START = /^items: *\n(?=( *)- )/m;
const AFTER_LIST = /^[^\s#-]/m;

/** Any number of YAML documents. The `items` of a List are parsed a few at a time. */
export async function streamYaml(chunks: AsyncIterable<string>, file: string, trim: Trim): Promise<Field[]> {
  const documents: Field[] = [];
  const aliases = new AliasBudget(file);
  let document = new DocumentReader(file, 1, trim, aliases);
  for await (const chunk of chunks) {
    // A newline is prepended, so that a document which starts on the chunk's first line is found too.
    const [continuation = "", ...starts] = `\n${chunk}`.split(DOCUMENT_START);
    document.add(continuation.slice(1));
    for (const start of starts) {
      documents.push(...document.end());
      document = new DocumentReader(file, document.nextLine, trim, aliases);
      document.add(start);
    }
  }
  return [...documents, ...document.end()];
}

class DocumentReader {
  nextLine: number;
  readonly #file: string;
  readonly #firstLine: number;
  readonly #trim: Trim;
  readonly #aliases: AliasBudget;
  readonly #items: unknown[] = [];
  /** `head` is the text before the list's first item. `itemStart` is the text with which each item starts. */
  #list: { head: string; itemStart: string } | undefined;
  #unparsed = "";
  #parsedLineCount = 0;
  #canBeCut = true;

  constructor(file: string, firstLine: number, trim: Trim, aliases: AliasBudget) {
    this.#file = file;
    this.#firstLine = firstLine;
    this.nextLine = firstLine;
    this.#trim = trim;
    this.#aliases = aliases;
  }

  add(text: string): void {
    this.nextLine += countLineEnds(text);
    this.#unparsed += text;
    if (this.#unparsed.length > LONGEST_PIECE)
      throw new InputError(
        `${this.#file}:${this.#firstLine}: this document is larger than ${formatBytes(LONGEST_PIECE)}. oomlab reads a larger document only if it is a List with no YAML anchors. Use kubectl get -o json`,
      );
    this.#canBeCut &&= this.#list !== undefined || this.#unparsed.length < MiB;
    if (this.#canBeCut) this.#parseWholeItems();
  }

  end(): Field[] {
    const text = (this.#list?.head ?? "") + this.#unparsed;
    const firstLine = this.#firstLine + this.#parsedLineCount;
    const events = this.#scan(text, firstLine);
    this.#aliases.addEvents(events, text);
    return this.#build(events, text, firstLine).flatMap((value) => {
      if (value === null) return [];
      const whole =
        isMapping(value) && Array.isArray(value.items)
          ? { ...structuredClone({ ...value, items: [] }), items: [...this.#items, ...this.#keep(value.items)] }
          : this.#keep([value])[0];
      return fieldAt(`${this.#file}:${this.#firstLine}`, whole);
    });
  }

  #parseWholeItems(): void {
    const start = this.#list ? null : LIST_START.exec(this.#unparsed);
    if (start) {
      const head = this.#unparsed.slice(0, start.index + start[0].length);
      this.#list = { head, itemStart: `\n${start[1]}- ` };
      this.#unparsed = this.#unparsed.slice(head.length);
    }
    if (!this.#list) return;
    this.#canBeCut = !AFTER_LIST.test(this.#unparsed);
    const text = this.#unparsed.slice(0, this.#unparsed.lastIndexOf(this.#list.itemStart) + 1);
    if (!this.#canBeCut || text === "") return;
    const firstLine = this.#firstLine + countLineEnds(this.#list.head) + this.#parsedLineCount;
    const events = this.#scan(text, firstLine);
    // An alias must be parsed together with its anchor, so the rest of the List stays in one piece.
    this.#canBeCut = !events.some(hasAnchorName);
    if (!this.#canBeCut) return;
    for (const item of this.#keep(this.#build(events, text, firstLine).flat())) this.#items.push(item);
    this.#parsedLineCount += countLineEnds(text);
    this.#unparsed = this.#unparsed.slice(text.length);
  }

  /** Parsed strings are slices, which would keep the whole text alive. */
  #keep(values: readonly unknown[]): unknown[] {
    return structuredClone(values.map(this.#trim));
  }

  #scan(text: string, firstLine: number): Event[] {
    return this.#attempt(firstLine, () => parseEvents(text, {}));
  }

  #build(events: Event[], text: string, firstLine: number): unknown[] {
    return this.#attempt(firstLine, () => constructFromEvents(events, { ...OPTIONS, source: text }));
  }

  /** The parser's own messages may quote the file, and so a password in it. */
  #attempt<Result>(firstLine: number, parse: () => Result): Result {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      throw new InputError(`${this.#file}:${firstLine + (error.mark?.line ?? 0)}: this is not valid YAML`);
    }
  }
}
