export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Unlike a spread into Math.max, this takes a list of any length. */
export function highest(values: readonly number[]): number {
  return values.reduce((best, value) => Math.max(best, value), Number.NEGATIVE_INFINITY);
}

export function lowest(values: readonly number[]): number {
  return values.reduce((best, value) => Math.min(best, value), Number.POSITIVE_INFINITY);
}

export function roundDown(value: number, unit: number): number {
  return Math.floor(value / unit) * unit;
}

export function roundUp(value: number, unit: number): number {
  return Math.ceil(value / unit) * unit;
}
