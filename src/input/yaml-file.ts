import { stripVTControlCharacters } from "node:util";
import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  type YAMLError,
} from "yaml";
import { InputError, messageOf } from "../util/errors.ts";
import type { Say } from "./diagnostics.ts";
import { Field, refusal, type Source } from "./field.ts";
import type { Path } from "./schema-mistakes.ts";
import { readTextFile } from "./text-file.ts";
import { AliasBudget } from "./yaml-aliases.ts";

/** `AliasBudget` takes the place of the parser's own limit, which lets a large value be repeated. */
const ANY_ALIASES = { maxAliasCount: -1 };

/** The parser's other messages may quote the file, and so a password in it. */
const ERRORS_THAT_QUOTE_NOTHING: readonly ErrorCode[] = [
  "BAD_INDENT",
  "BLOCK_AS_IMPLICIT_KEY",
  "BLOCK_IN_FLOW",
  "DUPLICATE_KEY",
  "MISSING_CHAR",
  "MULTILINE_IMPLICIT_KEY",
  "TAB_AS_INDENT",
];

/** The documents that hold something. A repeated key is a mistake, unless `onRepeatedKey` takes a warning. */
export function parseYaml(text: string, file: string, onRepeatedKey?: Say): Field[] {
  const lineCounter = new LineCounter();
  const placeOf = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  const documents = parseAllDocuments(tidyPaste(text), {
    lineCounter,
    merge: true,
    stringKeys: true,
    prettyErrors: false,
    logLevel: "error",
  });
  const mistakes = new Set<string>();
  for (const error of documents.flatMap((document) => document.errors)) {
    const place = placeOf(error.pos[0]);
    if (error.code === "DUPLICATE_KEY" && onRepeatedKey)
      onRepeatedKey(`${place}: warning: this key is repeated, and its last value counts`);
    else mistakes.add(`${place}: ${wordError(error)}`);
  }
  if (mistakes.size > 0) throw refusal([...mistakes]);
  const aliases = new AliasBudget(file);
  for (const { contents } of documents) aliases.addNode(contents);
  return documents.map((document) => toField(document, placeOf)).filter(({ value }) => value !== null);
}

export async function readYamlFile(path: string): Promise<Field> {
  return parseYamlFile(await readTextFile(path), path);
}

export function parseYamlFile(text: string, path: string): Field {
  const [document, second] = parseYaml(text, path);
  if (!document) throw new InputError(`${path}:1:1: the file is empty`);
  if (second)
    throw new InputError(second.describe("is the second in this file, which may hold only one YAML document"));
  return document;
}

function wordError({ code, message }: YAMLError): string {
  if (code === "NON_STRING_KEY") return "a key must be text. If this is a template, render it first";
  return ERRORS_THAT_QUOTE_NOTHING.includes(code)
    ? message
    : "this is not valid YAML. If this value is meant as text, put it in quotes";
}

function toField(document: Document, placeOf: (offset: number) => string): Field {
  let ordered: unknown;
  const source: Source = {
    locate: (path) => placeOf(offsetOf(document, path)),
    keysAt: (path) => {
      ordered ??= document.toJS({ ...ANY_ALIASES, mapAsMap: true });
      const mapping = path.reduce<unknown>(
        (value, key) => (value instanceof Map ? value.get(key) : Reflect.get(Object(value), key)),
        ordered,
      );
      return mapping instanceof Map ? [...mapping.keys()] : Object.keys(Object(mapping));
    },
  };
  try {
    return new Field(document.toJS(ANY_ALIASES), source);
  } catch (error) {
    // After the colon comes the alias, which may be an unquoted password that starts with a star.
    throw new InputError(`${placeOf(document.range?.[0] ?? 0)}: ${messageOf(error).split(":")[0]}`);
  }
}

/** The offset of the deepest part of the path that is in the file. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.findLast((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const marker = pair?.key ?? node;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
  }
  return offset;
}

/** Undoes what web pages, chat and terminals do to YAML and JSON, and keeps every line's number. */
export function tidyPaste(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replaceAll("\u00a0", " ")
    .replace(/^(?:```\w*|[$%] kubectl .*)$/gm, "");
}
