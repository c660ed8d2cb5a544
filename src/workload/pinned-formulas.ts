import { z } from "zod";
import { InputError } from "../errors.ts";
import type { Field } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import type { Formula } from "../model/formulas/formula.ts";
import { chooseFormulas } from "../model/formulas/index.ts";
import { KnownIds } from "./known-ids.ts";
import type { NodePods } from "./read-pods.ts";

const choiceSchema = z
  .string()
  .refine((text) => !["all", "kubelet"].includes(text), "must be one formula: a built-in one, or NAME=EXPRESSION");

export function readPinnedFormulas(
  mapping: Field,
  { pods, unreadable }: NodePods,
  findings: Findings,
): Map<string, Formula> {
  const podNames = new KnownIds(
    pods.map(({ pod }) => pod.name),
    "pod",
    unreadable,
  );
  const pinned = new Map<string, Formula>();
  for (const [name, field] of mapping.entries()) {
    podNames.check(name, field, findings);
    const text = findings.parse(field, choiceSchema);
    if (text === undefined) continue;
    try {
      for (const formula of chooseFormulas([text])) pinned.set(name, formula);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      findings.refuse(field, error.message.replace(/^--formula:? /, ""));
    }
  }
  return pinned;
}
