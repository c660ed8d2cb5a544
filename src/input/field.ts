import type { z } from "zod";
import { InputError } from "../util/errors.ts";
import { groupBy } from "../util/group-by.ts";
import { mistakesOf, type Path, wordIssue } from "./schema-mistakes.ts";

const MOST_MISTAKES_SHOWN = 50;
const MOST_ALIKE_SHOWN = 3;

/** Makes a smaller copy of a document, or of an item of its list, as soon as that has been read. */
export type Trim = (value: unknown) => unknown;

/** What is known about a file apart from its values. */
export interface Source {
  locate(path: Path): string;
  /** A mapping's keys as written, since an object moves numeric ones to the front. */
  keysAt?(path: Path): string[];
  isJson?: boolean;
}

/** A value from the user that can say where it was given. */
export class Field {
  readonly value: unknown;
  readonly path: Path;
  readonly #source: Source;

  constructor(value: unknown, source: Source, path: Path = []) {
    this.value = value;
    this.path = path;
    this.#source = source;
  }

  /** FILE:LINE:COLUMN, or as much of it as is known. */
  get place(): string {
    return this.#source.locate(this.path);
  }

  /** JSON that is cut short does not parse, so a value from JSON is whole. */
  get isFromJson(): boolean {
    return this.#source.isJson === true;
  }

  at(...path: Path): Field {
    return new Field(valueAt(this.value, path), this.#source, [...this.path, ...path]);
  }

  /** Another value with the same location. */
  withValue(value: unknown): Field {
    return new Field(value, this.#source, this.path);
  }

  items(): Field[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.at(index)) : [];
  }

  entries(): [string, Field][] {
    if (!isMapping(this.value)) return [];
    return (this.#source.keysAt?.(this.path) ?? Object.keys(this.value)).map((key) => [key, this.at(key)]);
  }

  describe(message: string): string {
    const name = this.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
    return `${this.place}: ${name.replace(/^\./, "") || "the document"}: ${message}`;
  }

  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const result = schema.safeParse(this.value, { error: wordIssue });
    if (result.success) return result.data;
    throw refusal(mistakesOf(result.error.issues).map(({ path, message }) => this.at(...path).describe(message)));
  }
}

/** For a value that comes from no YAML file, such as an option's value. */
export function fieldAt(place: string, value: unknown, path: Path = []): Field {
  return new Field(value, { locate: () => place }, path);
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (value, key) => (value instanceof Object && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined),
    root,
  );
}

/** One error that lists all the mistakes. Many similar mistakes usually have one cause, so they get one line. */
export function refusal(mistakes: readonly string[]): InputError {
  const lines = [...groupBy(mistakes, withoutParticulars).values()].flatMap((alike) =>
    alike.length > MOST_ALIKE_SHOWN ? `${alike[0]} (and ${alike.length - 1} more like it)` : alike,
  );
  const hidden = lines.length - MOST_MISTAKES_SHOWN;
  return new InputError(
    [...lines.slice(0, MOST_MISTAKES_SHOWN), ...(hidden > 0 ? [`and ${hidden} more`] : [])].join("\n"),
  );
}

/** The mistake without its location, its indexes, its names and its numbers. */
function withoutParticulars(mistake: string): string {
  const words = mistake.replace(/\[\d+\]/g, "").split(" ");
  return words.filter((word) => !/[\d/-]/.test(word)).join(" ");
}
