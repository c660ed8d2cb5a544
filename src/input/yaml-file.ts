import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from "yaml";
import type { z } from "zod";
import { InputError, messageOf } from "../errors.ts";
import { type Mistake, mistakesOf, type Path, wordIssue } from "./schema-mistakes.ts";
import { readTextFile } from "./text-file.ts";

export const MOST_ALIASES = 10_000;
const MOST_MISTAKES_SHOWN = 50;

/** One YAML document that can say where in its file a value stands. */
export class YamlDocument {
  readonly value: unknown;
  readonly #document: Document;
  readonly #placeOf: (offset: number) => string;

  constructor(document: Document, placeOf: (offset: number) => string) {
    this.#document = document;
    this.#placeOf = placeOf;
    try {
      this.value = document.toJS({ maxAliasCount: MOST_ALIASES });
    } catch (error) {
      throw new InputError(`${placeOf(document.range?.[0] ?? 0)}: ${messageOf(error)}`);
    }
  }

  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const result = schema.safeParse(this.value, { error: wordIssue });
    if (result.success) return result.data;
    throw refusal(mistakesOf(result.error.issues).map((mistake) => this.describe(mistake)));
  }

  /** FILE:LINE:COLUMN */
  locate(path: Path): string {
    return this.#placeOf(this.#offsetOf(path));
  }

  describe({ path, message }: Mistake): string {
    const name = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
    return `${this.locate(path)}: ${name.replace(/^\./, "") || "the document"}: ${message}`;
  }

  /** Of the deepest part of the path that is written down. */
  #offsetOf(path: Path): number {
    let node: unknown = this.#document.contents;
    let offset = this.#document.contents?.range?.[0] ?? 0;
    for (const key of path) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
        : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const marker = pair?.key ?? node;
      if (!isNode(marker)) break;
      offset = marker.range?.[0] ?? offset;
    }
    return offset;
  }
}

/** One error that lists all the mistakes. */
export function refusal(mistakes: readonly string[]): InputError {
  const hidden = mistakes.length - MOST_MISTAKES_SHOWN;
  return new InputError(
    [...mistakes.slice(0, MOST_MISTAKES_SHOWN), ...(hidden > 0 ? [`and ${hidden} more`] : [])].join("\n"),
  );
}

/** The documents that hold something. */
export function parseYaml(text: string, file: string): YamlDocument[] {
  const lineCounter = new LineCounter();
  const placeOf = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  const documents = parseAllDocuments(tidyPaste(text), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
  });
  const errors = documents.flatMap((document) => document.errors);
  if (errors.length > 0) throw refusal(errors.map((error) => `${placeOf(error.pos[0])}: ${error.message}`));
  return documents.map((document) => new YamlDocument(document, placeOf)).filter(({ value }) => value !== null);
}

export async function readYamlFile(path: string): Promise<YamlDocument> {
  const [document, second] = parseYaml(await readTextFile(path), path);
  if (!document) throw new InputError(`${path}:1:1: the file is empty`);
  if (second)
    throw refusal([second.describe({ path: [], message: "is a second one, and this file may hold only one" })]);
  return document;
}

/** Undoes what web pages and chat do to YAML, and keeps every line's number. */
function tidyPaste(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replaceAll("\u00a0", " ")
    .replace(/^```\w*$/gm, "");
}
