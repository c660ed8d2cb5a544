import { randomInt } from "node:crypto";

const LONGEST_NAME = 15;
const RADIX = 36;

/** Gives names that fit the kernel's 15 characters and that no other process of the run has. */
export class ProcessNamer {
  // Runs that share a kernel also share its log.
  readonly #runTag = randomInt(RADIX ** 2)
    .toString(RADIX)
    .padStart(2, "0");
  #count = 0;

  next(groupId: string): string {
    const tag = `-${this.#runTag}${(this.#count++).toString(RADIX)}`;
    const stem = groupId.replace(/^.*\/|^host:/s, "").replace(/[^A-Za-z0-9]/g, "");
    return stem.slice(0, LONGEST_NAME - tag.length) + tag;
  }
}
