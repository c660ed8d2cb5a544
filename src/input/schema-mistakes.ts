import { z } from "zod";
import { didYouMean } from "../util/spelling.ts";

export type Path = readonly PropertyKey[];

export interface Mistake {
  path: Path;
  message: string;
}

const KIND_NAMES: Record<string, string> = {
  object: "a mapping",
  record: "a mapping",
  array: "a list",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

/** Rewords a schema's error for someone who writes YAML. */
export function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is missing";
  if (issue.code === "invalid_type") return `must be ${KIND_NAMES[issue.expected] ?? issue.expected}`;
  if (issue.code === "invalid_value") return `must be ${issue.values.join(" or ")}`;
  if (issue.code === "too_small")
    return issue.origin === "number" ? `must be at least ${issue.minimum}` : "must not be empty";
  if (issue.code === "too_big") return `must be at most ${issue.maximum}${issue.origin === "number" ? "" : " long"}`;
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    const known = Object.keys(issue.inst.shape);
    return issue.keys
      .map((key) => `is not a field here${didYouMean(key, known) || ` (${known.join(", ")})`}`)
      .join("\n");
  }
  return undefined;
}

export function mistakesOf(issues: readonly z.core.$ZodIssue[], base: Path = []): Mistake[] {
  return issues.flatMap((issue) => {
    const path = [...base, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      const messages = issue.message.split("\n");
      return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? issue.message }));
    }
    if (issue.code === "invalid_union") {
      // In a union, the alternative that has the value's type gives the most useful error.
      const meant = issue.errors.find((errors) => !errors.some(isOfWrongKind));
      if (meant) return mistakesOf(meant, path);
    }
    return [{ path, message: issue.message }];
  });
}

function isOfWrongKind(issue: z.core.$ZodIssue): boolean {
  if (issue.path.length > 0) return false;
  return (
    issue.code === "invalid_type" ||
    (issue.code === "invalid_union" && issue.errors.every((errors) => errors.some(isOfWrongKind)))
  );
}
