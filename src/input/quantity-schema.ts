import { z } from "zod";
import { parseBytes, parseMillicores, QuantityError } from "../model/quantity.ts";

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
