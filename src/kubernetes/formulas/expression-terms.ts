import { GiB, KiB, MiB, TiB } from "../../util/quantity.ts";
import { type FormulaInput, reachableLimit } from "./formula.ts";
import { bitLength } from "./integers.ts";

export type Evaluate = (input: FormulaInput) => number;
type Unary = (a: number) => number;
type Binary = (a: number, b: number) => number;

// These tables are Maps, because a plain object would also have a value for "constructor".
export const VALUES: ReadonlyMap<string, Evaluate> = new Map<string, Evaluate>([
  ["R", ({ request }) => request],
  ["L", reachableLimit],
  ["C", ({ capacity }) => capacity],
  ["U", ({ usage }) => usage ?? Number.NaN],
  ["P", ({ priority }) => priority ?? Number.NaN],
  ["B", ({ isBestEffort = false }) => Number(isBestEffort)],
  ["Ki", () => KiB],
  ["Mi", () => MiB],
  ["Gi", () => GiB],
  ["Ti", () => TiB],
]);

export const PREFIXES: ReadonlyMap<string, Unary> = new Map<string, Unary>([
  ["-", (a) => -a],
  ["+", (a) => a],
  ["!", (a) => Number(a === 0)],
]);

export const ARITHMETIC: ReadonlyMap<string, Binary> = new Map<string, Binary>([
  ["+", (a, b) => a + b],
  ["-", (a, b) => a - b],
  ["*", (a, b) => a * b],
  ["/", (a, b) => a / b],
  ["%", (a, b) => a % b],
  ["**", (a, b) => a ** b],
]);

export const COMPARISONS: ReadonlyMap<string, Binary> = new Map<string, Binary>([
  ["<", (a, b) => Number(a < b)],
  ["<=", (a, b) => Number(a <= b)],
  [">", (a, b) => Number(a > b)],
  [">=", (a, b) => Number(a >= b)],
  ["==", (a, b) => Number(a === b)],
  ["===", (a, b) => Number(a === b)],
  ["!=", (a, b) => Number(a !== b)],
  ["!==", (a, b) => Number(a !== b)],
]);

export const FUNCTIONS_OF_ONE: ReadonlyMap<string, Unary> = new Map<string, Unary>([
  ["abs", Math.abs],
  ["ceil", Math.ceil],
  ["exp", Math.exp],
  ["floor", Math.floor],
  ["len64", (a) => (a >= 0 && a < 2 ** 64 ? bitLength(a) : Number.NaN)],
  ["log", Math.log],
  ["log2", Math.log2],
  ["log10", Math.log10],
  // Halves go away from zero, as with Go's math.Round.
  ["round", (a) => Math.sign(a) * Math.round(Math.abs(a))],
  ["sqrt", Math.sqrt],
  ["trunc", Math.trunc],
]);

export const FUNCTIONS_OF_SEVERAL: ReadonlyMap<string, Binary> = new Map<string, Binary>([
  ["max", Math.max],
  ["min", Math.min],
]);
