import { InputError } from "../util/errors.ts";
import { Field, type Trim, valueAt } from "./field.ts";

export class JsonSyntaxError extends InputError {}

/** The lists that can be long, by their depth: a document that is a list, Kubernetes' items, and Prometheus' result. */
const LONG_LISTS = [[], ["items"], ["data", "result"]];
const LAST_KEY = /"(\w+)"\s*:\s*$/;
const [QUOTE, BACKSLASH, COMMA, LINE_END, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,\n[]{}');

/**
 * Reads any number of JSON documents. Each element of a long list is parsed and trimmed as soon as it ends, so the text
 * is never held whole. This only finds where values end; JSON.parse checks and builds them.
 */
export async function streamJson(chunks: AsyncIterable<string>, file: string, trim: Trim): Promise<Field[]> {
  const splitter = new JsonSplitter(file, trim);
  for await (const chunk of chunks) splitter.write(chunk);
  return splitter.end();
}

class JsonSplitter {
  readonly #file: string;
  readonly #trim: Trim;
  readonly #documents: Field[] = [];
  /** The brackets that are still to come, innermost last. */
  readonly #closers: (number | undefined)[] = [];
  /** The key of each open value outside long lists. */
  readonly #keys: (string | undefined)[] = [];
  /** The document's text so far, without the elements of its long list. */
  #outline = "";
  /** The text since the last cut. */
  #pending = "";
  #list?: { path: string[]; elements: unknown[] };
  #isInList = false;
  #isInString = false;
  #isEscaped = false;
  #line = 1;
  #documentLine = 1;
  #elementLine = 1;

  constructor(file: string, trim: Trim) {
    this.#file = file;
    this.#trim = trim;
  }

  write(chunk: string): void {
    const closers = this.#closers;
    let start = 0;
    const cutAt = (end: number): string => {
      const text = this.#pending + chunk.slice(start, end);
      [this.#pending, start] = ["", end + 1];
      return text;
    };
    for (let index = 0; index < chunk.length; index += 1) {
      const code = chunk.charCodeAt(index);
      if (this.#isInString) {
        if (code === LINE_END) throw this.#mistake(this.#line);
        if (code === QUOTE && !this.#isEscaped) this.#isInString = false;
        this.#isEscaped = code === BACKSLASH && !this.#isEscaped;
      } else if (code === QUOTE) this.#isInString = true;
      else if (code === LINE_END) this.#line += 1;
      else if (code === OPEN_LIST || code === OPEN_OBJECT) {
        if (!this.#isInList && closers.length < LONG_LISTS.length) this.#open(cutAt(index), code === OPEN_LIST);
        closers.push(code === OPEN_LIST ? CLOSE_LIST : CLOSE_OBJECT);
      } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
        if (closers.pop() !== code) throw this.#mistake(this.#line);
        if (this.#isInList && closers.length === this.#list?.path.length) {
          const last = cutAt(index);
          if (this.#list.elements.length > 0 || last.trim()) this.#addElement(last);
          this.#isInList = false;
          this.#outline += "]";
        } else if (closers.length === 0) this.#outline += cutAt(index) + chunk[index];
        if (closers.length === 0) this.#addDocument();
      } else if (code === COMMA && this.#isInList && closers.length - 1 === this.#list?.path.length)
        this.#addElement(cutAt(index));
    }
    this.#pending += chunk.slice(start);
  }

  end(): Field[] {
    if (this.#closers.length > 0)
      throw new InputError(`${this.#file}:${this.#line}: this JSON is cut short. Save it again, whole`);
    if (this.#pending.trim()) throw this.#mistake(this.#documentLine);
    return this.#documents;
  }

  #open(before: string, isList: boolean): void {
    const depth = this.#closers.length;
    this.#outline += before + (isList ? "[" : "{");
    this.#keys[depth] = LAST_KEY.exec(before)?.[1];
    const path = LONG_LISTS[depth];
    if (!isList || this.#list || !path?.every((key, index) => key === this.#keys[index + 1])) return;
    this.#list = { path, elements: [] };
    this.#isInList = true;
    this.#elementLine = this.#line;
  }

  #addElement(text: string): void {
    this.#list?.elements.push(this.#trim(this.#parse(text, this.#elementLine)));
    this.#elementLine = this.#line;
  }

  #addDocument(): void {
    const outline = this.#parse(this.#outline, this.#documentLine);
    const { path = [], elements = [] } = this.#list ?? {};
    const list = valueAt(outline, path);
    if (Array.isArray(list)) for (const element of elements) list.push(element);
    const file = this.#file;
    const value = elements.length > 0 ? outline : this.#trim(outline);
    this.#documents.push(new Field(value, { locate: () => file, isJson: true }));
    [this.#outline, this.#list, this.#documentLine] = ["", undefined, this.#line];
  }

  /** The parser's own message may quote the file, and so a password in it. */
  #parse(text: string, firstLine: number): unknown {
    try {
      return JSON.parse(text);
    } catch {
      throw this.#mistake(firstLine);
    }
  }

  #mistake(firstLine: number): JsonSyntaxError {
    const lines = this.#line > firstLine ? `between lines ${firstLine} and ${this.#line}` : `in line ${firstLine}`;
    return new JsonSyntaxError(`${this.#file}: this is not valid JSON, ${lines}`);
  }
}
