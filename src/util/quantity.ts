export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;
export const TiB = 1024 * GiB;

const BINARY_SUFFIXES = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_EXPONENTS = new Map(
  Object.entries({ n: -9, u: -6, m: -3, "": 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }),
);
const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE]?))$/;
const LONGEST_QUANTITY = 64;

export class QuantityError extends Error {}

export function parseBytes(text: string): number {
  return parseQuantity(text, 0);
}

export function parseMillicores(text: string): number {
  return parseQuantity(text, 3);
}

/** Exact, and rounded up to a whole unit as Kubernetes does. */
function parseQuantity(text: string, unitExponent: number): number {
  const match = text.length <= LONGEST_QUANTITY ? QUANTITY.exec(text) : null;
  const [, sign, whole = "", fraction = "", exponent, suffix = ""] = match ?? [];
  if (whole + fraction === "") {
    throw new QuantityError(`"${text.slice(0, LONGEST_QUANTITY)}" is not a Kubernetes quantity; ${spellingHint(text)}`);
  }
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(suffix) + 1);
  if (sign === "-" && digits > 0n) throw new QuantityError(`${text} is negative`);
  const power = Number(exponent ?? DECIMAL_EXPONENTS.get(suffix) ?? 0) + unitExponent - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const value = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  if (value > Number.MAX_SAFE_INTEGER) throw new QuantityError(`${text} is too large; it must be below 8Pi`);
  return Number(value);
}

function spellingHint(text: string): string {
  const [, number, letter, binary] = /^\s?(\d{1,20}(?:\.\d{1,20})?)\s?([kmgtp])(i?)b?\s?$/i.exec(text) ?? [];
  if (!number || !letter) return "write it like 512Mi, 1.5Gi or 2G";
  const upper = letter.toUpperCase();
  if (binary) return `write ${number}${upper}i`;
  return `write ${number}${upper}i (powers of 1024) or ${number}${upper === "K" ? "k" : upper} (powers of 1000)`;
}

/** For people: at most four significant digits. */
export function formatBytes(bytes: number): string {
  const index = BINARY_SUFFIXES.findLastIndex((_, power) => Math.abs(bytes) >= 1024 ** (power + 1));
  const amount = Number((bytes / 1024 ** (index + 1)).toPrecision(4));
  return `${amount}${BINARY_SUFFIXES[index] ?? (bytes === 0 ? "" : "B")}`;
}

/** For a manifest: `formatBytes` rounds. */
export function exactQuantity(bytes: number): string {
  const index = BINARY_SUFFIXES.findLastIndex((_, power) => bytes > 0 && bytes % 1024 ** (power + 1) === 0);
  return `${bytes / 1024 ** (index + 1)}${BINARY_SUFFIXES[index] ?? ""}`;
}
