import { z } from "zod";
import { parseBytes, parseMillicores, QuantityError } from "../util/quantity.ts";

const SMALLEST_LIKELY_BYTES = 4096;

type QuantitySchema = z.ZodType<number, string | number>;

function quantitySchema(parse: (text: string) => number, example: string): QuantitySchema {
  return z
    .union([z.string(), z.number()], {
      error: (issue) => (issue.input === undefined ? "is missing" : `must be a quantity such as ${example}`),
    })
    .transform((value, context) => {
      try {
        return parse(String(value));
      } catch (error) {
        if (!(error instanceof QuantityError)) throw error;
        context.addIssue(error.message);
        return z.NEVER;
      }
    });
}

export const bytesSchema = quantitySchema(parseBytes, "512Mi");
export const millicoresSchema = quantitySchema(parseMillicores, "250m");

/**
 * Returns a warning for a size that is valid but probably too small to be intended. kubectl itself prints large sizes
 * in `m`.
 */
export function doubtSize(value: unknown): string | undefined {
  const [, number, milli] = /^(\d*\.?\d+)(m?)$/.exec(isScalar(value) ? String(value) : "") ?? [];
  const bytes = Number(number) / (milli ? 1000 : 1);
  if (!(bytes > 0 && bytes < SMALLEST_LIKELY_BYTES)) return undefined;
  const size = bytes === 0.5 ? "half a byte" : `${bytes} ${bytes === 1 ? "byte" : "bytes"}`;
  return `${value} is ${size}; did you mean ${number}Mi?`;
}

function isScalar(value: unknown): boolean {
  return typeof value === "string" || typeof value === "number";
}
