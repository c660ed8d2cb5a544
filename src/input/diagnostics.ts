import type { z } from "zod";
import { InputError } from "../util/errors.ts";
import { type Field, isMapping, refusal, valueAt } from "./field.ts";
import { type Mistake, mistakesOf, wordIssue } from "./schema-mistakes.ts";

export type Say = (message: string) => void;

/** Gathers mistakes so that they are reported together, and passes on each warning once. */
export class Diagnostics {
  readonly #mistakes = new Set<string>();
  readonly #said = new Set<string>();
  readonly #say: Say;

  constructor(say: Say) {
    this.#say = say;
  }

  get mistakeCount(): number {
    return this.#mistakes.size;
  }

  get mistakes(): string[] {
    return [...this.#mistakes];
  }

  note(message: string): void {
    if (!this.#said.has(message)) this.#say(message);
    this.#said.add(message);
  }

  warn(field: Field, message: string): void {
    this.note(field.describe(`warning: ${message}`));
  }

  add(description: string): void {
    this.#mistakes.add(description);
  }

  refuse(field: Field, message: string): void {
    this.add(field.describe(message));
  }

  refuseAll(field: Field, mistakes: readonly Mistake[]): void {
    for (const { path, message } of mistakes) this.refuse(field.at(...path), message);
  }

  /** After a mistake, this returns the input without the wrong values if it can, so that the rest is still checked. */
  parse<Schema extends z.ZodType>(field: Field, schema: Schema): z.output<Schema> | undefined {
    const result = schema.safeParse(field.value, { error: wordIssue });
    if (result.success) return result.data;
    const mistakes = mistakesOf(result.error.issues);
    this.refuseAll(field, mistakes);
    return schema.safeParse(without(field.value, mistakes)).data;
  }

  /** A file that cannot be read is one more mistake. */
  async attempt<Result>(read: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.add(error.message);
      return undefined;
    }
  }

  refusal(): InputError {
    return refusal(this.mistakes);
  }
}

function without(value: unknown, mistakes: readonly Mistake[]): unknown {
  const copy = structuredClone(value);
  for (const { path } of mistakes) {
    // A wrong item removes its whole list. Removing only the item would change the indexes of the others.
    const last = path.findLastIndex((key) => typeof key === "string");
    const parent = valueAt(copy, path.slice(0, last));
    if (last >= 0 && isMapping(parent)) delete parent[String(path[last])];
  }
  return copy;
}
