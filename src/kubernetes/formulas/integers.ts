const WORD = 2 ** 32;

/** Go's `bits.Len64`. Math.log2 would round up just below a large power of two. */
export function bitLength(value: number): number {
  if (value < 1) return 0;
  return value < WORD ? 32 - Math.clz32(value) : 32 + bitLength(value / WORD);
}

/**
 * `factor * part / whole` with Go's integer division. At a few TiB, the product is too large for a double to hold
 * exactly.
 */
export function truncatedShare(factor: number, part: number, whole: number): number {
  return Number((BigInt(factor) * BigInt(part)) / BigInt(whole));
}
