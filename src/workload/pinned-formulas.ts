import { z } from "zod";
import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import type { Formula } from "../kubernetes/formulas/formula.ts";
import { chooseFormulas } from "../kubernetes/formulas/index.ts";
import type { NodePods } from "../manifests/node-pods.ts";
import { InputError } from "../util/errors.ts";
import { KnownIds } from "./known-ids.ts";

const choiceSchema = z
  .string()
  .refine((text) => !["all", "kubelet"].includes(text), "must be one formula: a built-in one, or NAME=EXPRESSION");

export function readPinnedFormulas(
  mapping: Field,
  { pods, unreadable }: NodePods,
  diagnostics: Diagnostics,
): Map<string, Formula> {
  const podNames = new KnownIds(
    pods.map(({ pod }) => pod.name),
    "pod",
    unreadable,
  );
  const pinned = new Map<string, Formula>();
  for (const [name, field] of mapping.entries()) {
    podNames.check(name, field, diagnostics);
    const text = diagnostics.parse(field, choiceSchema);
    if (text === undefined) continue;
    try {
      for (const formula of chooseFormulas([text])) pinned.set(name, formula);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      diagnostics.refuse(field, error.message.replace(/^--formula:? /, ""));
    }
  }
  return pinned;
}
