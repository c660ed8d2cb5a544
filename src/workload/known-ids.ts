import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { suggest } from "../util/spelling.ts";

/** Each suggestion costs a comparison with every id. */
const MOST_SUGGESTIONS = 10;

/** The ids of one sort that a workload may refer to. */
export class KnownIds {
  readonly #ids: ReadonlySet<string>;
  readonly #refused = new Set<string>();
  readonly #sort: string;
  readonly #unreadable: readonly string[];

  /**
   * An id that starts with a prefix in `unreadable` is not refused, since it may belong to an object that has a
   * mistake.
   */
  constructor(ids: Iterable<string>, sort: string, unreadable: readonly string[]) {
    this.#ids = new Set(ids);
    this.#sort = sort;
    this.#unreadable = unreadable;
  }

  check(id: string, field: Field, diagnostics: Diagnostics): void {
    if (this.#ids.has(id) || this.#unreadable.some((start) => id.startsWith(start))) return;
    if (this.#refused.has(id)) return;
    this.#refused.add(id);
    // An owner's name with its namespace is of use only where the name alone is ambiguous.
    const plain = (): string[] =>
      [...this.#ids].filter((one) => !one.includes(".") || !this.#ids.has(one.replace(/\.[^./]+(?=\/|$)/, "")));
    const hint = this.#refused.size > MOST_SUGGESTIONS ? "" : suggest(id, plain());
    diagnostics.refuse(field, `${id} is not a ${this.#sort}${hint}`);
  }
}
