import { InputError } from "../../errors.ts";
import type { Formula } from "./formula.ts";
import { legacy } from "./legacy.ts";
import { proposed } from "./proposed.ts";

export const BUILT_IN_FORMULAS: readonly Formula[] = [legacy, proposed];

/** The formulas that `--formula` values name, each once. */
export function chooseFormulas(choices: readonly string[]): Formula[] {
  if (choices.length === 0) return [legacy, proposed];
  return [...new Set(choices.flatMap((choice) => (choice === "all" ? BUILT_IN_FORMULAS : [findFormula(choice)])))];
}

function findFormula(name: string): Formula {
  const formula = BUILT_IN_FORMULAS.find((candidate) => candidate.name === name);
  if (formula) return formula;
  const known = BUILT_IN_FORMULAS.map((candidate) => candidate.name).join(", ");
  throw new InputError(`--formula: there is no formula "${name}". Choose from ${known} or all`);
}
