import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { suggest } from "../util/spelling.ts";

/** The ids of one sort that a workload may refer to. */
export class KnownIds {
  readonly #ids: ReadonlySet<string>;
  readonly #sort: string;
  readonly #unreadable: readonly string[];

  /** An id that starts with one of `unreadable` may be in a part that has a mistake, so it is let be. */
  constructor(ids: Iterable<string>, sort: string, unreadable: readonly string[]) {
    this.#ids = new Set(ids);
    this.#sort = sort;
    this.#unreadable = unreadable;
  }

  check(id: string, field: Field, diagnostics: Diagnostics): void {
    if (this.#ids.has(id) || this.#unreadable.some((start) => id.startsWith(start))) return;
    diagnostics.refuse(field, `${id} is no ${this.#sort}${suggest(id, [...this.#ids])}`);
  }
}
