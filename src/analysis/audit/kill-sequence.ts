import { type NodeContainer, rankNode } from "../../plan/runaway/full-node.ts";

/** A node's containers in the order of their deaths, with what each death gives a runaway. */
export class KillSequence<Container extends NodeContainer> {
  readonly #badnesses: number[] = [];
  /** After each number of kills. */
  readonly #freedBytes = [0];
  readonly #places = new Map<string, number>();

  constructor(containers: readonly Container[], totalBytes: number, freedBy: (container: Container) => number) {
    for (const [place, { item, badness }] of rankNode(containers, { totalBytes, freeBytes: 0 }).ranked.entries()) {
      this.#badnesses.push(badness);
      this.#freedBytes.push(this.#freedAfter(place) + freedBy(item));
      this.#places.set(item.id, place);
    }
  }

  countAbove(badness: number): number {
    let [low, high] = [0, this.#badnesses.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#badnesses[middle] ?? 0) > badness) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** By the containers that rank above this badness, but for one. */
  freedAbove(badness: number, exceptId: string): number {
    const count = this.countAbove(badness);
    const place = this.#places.get(exceptId) ?? count;
    return this.#freedAfter(count) - (place < count ? this.#freedAfter(place + 1) - this.#freedAfter(place) : 0);
  }

  #freedAfter(count: number): number {
    return this.#freedBytes[count] ?? 0;
  }
}
