import { InputError } from "../../util/errors.ts";
import { expressionFormula } from "./expression.ts";
import type { Formula } from "./formula.ts";
import { legacy } from "./legacy.ts";
import { memoryGuaranteed } from "./memory-guaranteed.ts";
import { proposed } from "./proposed.ts";
import { proposedBits } from "./proposed-bits.ts";
import { hasRange } from "./ranges.ts";
import { tieBreak } from "./tie-break.ts";

export const BUILT_IN_FORMULAS: readonly Formula[] = [legacy, proposed, proposedBits, tieBreak, memoryGuaranteed];

const BUILT_IN_NAMES = BUILT_IN_FORMULAS.map(({ name }) => name);
const RESERVED_NAMES = [...BUILT_IN_NAMES, "all", "kubelet", "any"];
export const LONGEST_NAME = 40;
/** Matches NAME=EXPRESSION. The = of a comparison such as <= does not end the name. */
const DEFINITION = /^([^=]*)(?<![<>!])=(?!=)(.*)$/s;

/** The formulas that `--formula` values name or define, each once. */
export function chooseFormulas(choices: readonly string[]): Formula[] {
  if (choices.length === 0) return [legacy, proposed];
  const chosen = new Map<string, Formula>();
  for (const formula of choices.flatMap(readChoice)) {
    const key = formula.name.toLowerCase();
    const earlier = chosen.get(key);
    if (earlier && (earlier.name !== formula.name || earlier.summary !== formula.summary))
      throw new InputError(`--formula: there is already a formula "${earlier.name}". Give each its own name`);
    chosen.set(key, formula);
  }
  return [...chosen.values()];
}

/** The `--formula` value that gives this formula. */
export function formulaChoice(formula: Formula): string {
  return BUILT_IN_FORMULAS.includes(formula) ? formula.name : `${formula.name}=${formula.summary}`;
}

function readChoice(choice: string): readonly Formula[] {
  if (choice === "all") return BUILT_IN_FORMULAS;
  const definition = readDefinition(choice);
  if (!definition) return [findFormula(choice)];
  const { name, expression } = definition;
  if (hasRange(expression))
    throw new InputError(`--formula ${name}: only oomlab hunt searches a range. Put one number in its place`);
  return [expressionFormula(name, expression)];
}

/** The parts of NAME=EXPRESSION. Undefined for a name alone. */
export function readDefinition(choice: string): { name: string; expression: string } | undefined {
  const [, name, expression] = DEFINITION.exec(choice) ?? [];
  return name === undefined || expression === undefined ? undefined : { name: checkedName(name.trim()), expression };
}

/**
 * Reads a formula from a run folder. A user's stored formula may have a name that a later release gives to a built-in
 * one.
 */
export function readStoredFormula(choice: string): Formula {
  const [, name = "", expression = ""] = DEFINITION.exec(choice) ?? [];
  return expressionFormula(name, expression);
}

function findFormula(name: string): Formula {
  const formula = BUILT_IN_FORMULAS.find((candidate) => candidate.name === name);
  if (formula) return formula;
  if (name === "kubelet")
    throw new InputError(
      "--formula kubelet: only a real node knows the oom_score_adj that its kubelet sets, so only oomlab run takes it",
    );
  throw new InputError(
    `--formula: there is no formula "${name}". Choose from ${BUILT_IN_NAMES.join(", ")}, all or kubelet, ` +
      "or write your own as NAME=EXPRESSION",
  );
}

function checkedName(name: string): string {
  if (!/^[a-z0-9][\w.-]*$/i.test(name) || name.length > LONGEST_NAME)
    throw new InputError(
      `--formula: "${name}" cannot be the NAME in NAME=EXPRESSION. Use up to ${LONGEST_NAME} letters, digits, ` +
        '"-", "_" and ".", starting with a letter or digit',
    );
  if (RESERVED_NAMES.includes(name.toLowerCase()))
    throw new InputError(`--formula: the name "${name}" is taken. Choose another for your expression`);
  return name;
}
