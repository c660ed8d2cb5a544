import type { Formula } from "../kubernetes/formulas/formula.ts";
import { chooseFormulas, formulaChoice } from "../kubernetes/formulas/index.ts";
import { legacy } from "../kubernetes/formulas/legacy.ts";
/** Where a trial's `oom_score_adj` values come from. An eviction has no use for them. */
export type ScoreSource = { kind: "formula"; formula: Formula } | { kind: "kubelet" } | { kind: "none" };

/** The value of a result's `formula` field for the sources that are not a formula. */
const LABELS = { kubelet: "kubelet", none: "any" } as const;

export function fromFormula(formula: Formula): ScoreSource {
  return { kind: "formula", formula };
}

/** Reads `--formula` values. */
export function chooseScoreSources(choices: readonly string[] = []): ScoreSource[] {
  const formulas = choices.filter((choice) => choice !== LABELS.kubelet);
  if (formulas.length === choices.length) return chooseFormulas(formulas).map(fromFormula);
  return [...(formulas.length > 0 ? chooseFormulas(formulas).map(fromFormula) : []), { kind: "kubelet" }];
}

export function labelOf(source: ScoreSource): string {
  return source.kind === "formula" ? source.formula.name : LABELS[source.kind];
}

/** The `--formula` value that gives this source. */
export function choiceOf(source: ScoreSource): string {
  return source.kind === "formula" ? formulaChoice(source.formula) : labelOf(source);
}

export function scoreSourceKindOf({ formula }: { formula: string }): ScoreSource["kind"] {
  if (formula === LABELS.kubelet) return "kubelet";
  return formula === LABELS.none ? "none" : "formula";
}

/** A kubelet's values are known only once a trial has read them. Until then, a plan uses the values of `legacy`. */
export function plannedFormulaOf(source: ScoreSource): Formula {
  return source.kind === "formula" ? source.formula : legacy;
}

/** What follows "under" in a title. */
export function describeScoreSource(key: { formula: string }): string {
  return scoreSourceKindOf(key) === "none" ? "slow pressure" : key.formula;
}
