import { EVENT_ID, type Event } from "js-yaml";
import { isAlias, isCollection, isNode, isPair, isScalar } from "yaml";
import { InputError } from "../util/errors.ts";
import { formatBytes, KiB, MiB } from "../util/quantity.ts";

const MOST_REPEATED_BYTES = 32 * MiB;
/** What a value takes in memory, apart from its text. */
const VALUE_BYTES = 32;
/** This also limits the number of aliases, each of which the `yaml` package looks up among all the others. */
const LEAST_BYTES_PER_ALIAS = KiB;

/** A few aliases can expand to gigabytes. This adds up what one file's aliases repeat, before any value is built. */
export class AliasBudget {
  readonly #file: string;
  /**
   * An anchor's size counts as infinite until its value ends, since an alias inside that value would repeat forever.
   */
  readonly #bytesByAnchor = new Map<string | undefined, number>();
  #repeatedBytes = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** For a tree from the `yaml` package. Returns its expanded size. */
  addNode(node: unknown): number {
    if (isAlias(node)) return this.#repeat(node.source);
    if (isPair(node)) return this.addNode(node.key) + this.addNode(node.value);
    if (!isNode(node)) return 0;
    this.#bytesByAnchor.set(node.anchor, Infinity);
    let bytes = VALUE_BYTES + (isScalar(node) ? String(node.value).length : 0);
    for (const item of isCollection(node) ? node.items : []) bytes += this.addNode(item);
    this.#bytesByAnchor.set(node.anchor, bytes);
    return bytes;
  }

  /** For the events that `js-yaml` made of the text. */
  addEvents(events: readonly Event[], text: string): void {
    if (!text.includes("&")) return;
    const open: { anchor: string | undefined; bytesBefore: number }[] = [];
    let bytes = 0;
    for (const event of events) {
      const anchor = hasAnchorName(event) ? text.slice(event.anchorStart, event.anchorEnd) : undefined;
      if (event.type === EVENT_ID.ALIAS) {
        bytes += this.#repeat(anchor);
      } else if (event.type === EVENT_ID.SCALAR) {
        const ownBytes = VALUE_BYTES + event.valueEnd - event.valueStart;
        this.#bytesByAnchor.set(anchor, ownBytes);
        bytes += ownBytes;
      } else if (event.type === EVENT_ID.POP) {
        const ended = open.pop();
        if (ended) this.#bytesByAnchor.set(ended.anchor, bytes - ended.bytesBefore);
      } else {
        open.push({ anchor, bytesBefore: bytes });
        this.#bytesByAnchor.set(anchor, Infinity);
        bytes += VALUE_BYTES;
      }
    }
  }

  #repeat(anchor: string | undefined): number {
    const bytes = this.#bytesByAnchor.get(anchor) ?? 0;
    this.#repeatedBytes += Math.max(bytes, LEAST_BYTES_PER_ALIAS);
    if (this.#repeatedBytes > MOST_REPEATED_BYTES)
      throw new InputError(
        `${this.#file}: its YAML aliases (*name) repeat more than ${formatBytes(MOST_REPEATED_BYTES)} of values. Write the file without aliases`,
      );
    return bytes;
  }
}

/** True for an alias, and for a value with an anchor. */
export function hasAnchorName(event: Event): event is Extract<Event, { anchorStart: number }> {
  return "anchorStart" in event && event.anchorStart >= 0;
}
