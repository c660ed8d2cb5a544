import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { chooseFormulas, formulaChoice, LONGEST_NAME, readDefinition } from "../../../kubernetes/formulas/index.ts";
import { expandRanges, hasRange } from "../../../kubernetes/formulas/ranges.ts";
import { InputError } from "../../../util/errors.ts";
import { sum } from "../../../util/numbers.ts";
import { type Coverage, compareFormulas, type FormulaMeasures } from "./compare.ts";
import { gainOf, measureNodes, RANKED_MEASURES, type RankedMeasure } from "./measures.ts";
import type { PopulationNode } from "./population-node.ts";
import { withLegacyFirst } from "./survey.ts";

export const MOST_CANDIDATES = 500;

export interface TunedFormula extends FormulaMeasures {
  /** The value for `--formula`. */
  choice: string;
  /** Null for a user's cluster, which is not a sample. */
  secondSeed: (Pick<FormulaMeasures, "measures"> & { isUnbeaten: boolean }) | null;
}

export interface Tuning {
  tried: number;
  secondSeed: number | null;
  /** The formulas that no other formula beats on the first seed, best first. */
  ranking: TunedFormula[];
}

export interface TuningPopulation {
  nodes: Iterable<PopulationNode>;
  /** The second seed and its nodes. Absent for a census, which has no seed. */
  second?: { seed: number; nodes: Iterable<PopulationNode> };
}

/**
 * Expands each `--formula` value that has ranges into one candidate for each combination. The candidates are named
 * NAME-1, NAME-2 and so on.
 */
export function readCandidates(choices: readonly string[]): { fixed: Formula[]; candidates: Formula[] } {
  const fixedChoices: string[] = [];
  const expanded: string[] = [];
  for (const choice of new Set(choices)) {
    const definition = readDefinition(choice);
    if (!definition || !hasRange(definition.expression)) {
      fixedChoices.push(choice);
      continue;
    }
    const { name, expression } = definition;
    const stem = name.slice(0, LONGEST_NAME - `-${MOST_CANDIDATES}`.length);
    expanded.push(...expandRanges(name, expression, MOST_CANDIDATES).map((one, at) => `${stem}-${at + 1}=${one}`));
    if (expanded.length > MOST_CANDIDATES)
      throw new InputError(
        `--formula: all ranges together give more than ${MOST_CANDIDATES} formulas. Use fewer ranges or larger steps`,
      );
  }
  const fixed = fixedChoices.length === 0 && expanded.length > 0 ? [] : chooseFormulas(fixedChoices);
  // All formulas are parsed in one call, so that a repeated name is refused.
  const candidates = chooseFormulas([...fixedChoices, ...expanded]).slice(fixed.length);
  return { fixed, candidates };
}

export function tune(
  candidates: readonly Formula[],
  fixed: readonly Formula[],
  { nodes, second }: TuningPopulation,
): Tuning {
  const coverage: Coverage = second ? "sample" : "census";
  const measure = (population: Iterable<PopulationNode>, formulas: readonly Formula[]): Map<string, FormulaMeasures> =>
    new Map(
      compareFormulas("all", measureNodes(population, withLegacyFirst([...fixed, ...formulas])), coverage).formulas.map(
        (one) => [one.formula, one],
      ),
    );
  const first = measure(nodes, candidates);
  const unbeatenAtFirst = listUnbeaten([...first.values()]);
  const unbeaten = candidates.filter(({ name }) => unbeatenAtFirst.has(name));
  const again = second && measure(second.nodes, unbeaten);
  const unbeatenAgain = listUnbeaten([...(again?.values() ?? [])]);
  const tuned = unbeaten.map((formula): TunedFormula => {
    const measures = again?.get(formula.name)?.measures;
    return {
      ...(first.get(formula.name) as FormulaMeasures),
      choice: formulaChoice(formula),
      secondSeed: measures ? { measures, isUnbeaten: unbeatenAgain.has(formula.name) } : null,
    };
  });
  return { tried: candidates.length, secondSeed: second?.seed ?? null, ranking: bestFirst(tuned) };
}

/**
 * The names of the unbeaten formulas. A formula is beaten if another is at least as good on every measure. Of equal
 * formulas, the first is unbeaten.
 */
export function listUnbeaten(all: readonly FormulaMeasures[]): Set<string> {
  const isBeaten = (one: FormulaMeasures, index: number): boolean =>
    all.some((other, otherIndex) => {
      const leads = RANKED_MEASURES.map((measure) => leadOf(measure, other, one));
      return leads.every((lead) => lead >= 0) && (otherIndex < index || leads.some((lead) => lead > 0));
    });
  return new Set(all.filter((one, index) => !isBeaten(one, index)).map(({ formula }) => formula));
}

function leadOf(measure: RankedMeasure, one: FormulaMeasures, other: FormulaMeasures): number {
  return gainOf(measure, one.measures[measure].mean - other.measures[measure].mean);
}

/**
 * Sorts by three criteria in turn: unbeaten on both seeds, fewest measures worse than `legacy`, and the lowest sum of
 * ranks.
 */
function bestFirst(tuned: readonly TunedFormula[]): TunedFormula[] {
  const keyed = tuned.map((one) => ({
    one,
    isBeaten: Number(one.secondSeed?.isUnbeaten === false),
    losses: RANKED_MEASURES.filter((measure) =>
      [one, one.secondSeed ?? one].some(({ measures }) => gainOf(measure, measures[measure].againstLegacy.mean) < 0),
    ).length,
    places: sum(RANKED_MEASURES.map((measure) => tuned.filter((other) => leadOf(measure, other, one) > 0).length)),
  }));
  return keyed
    .sort((a, b) => a.isBeaten - b.isBeaten || a.losses - b.losses || a.places - b.places)
    .map(({ one }) => one);
}
