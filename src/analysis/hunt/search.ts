import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { judgeSample } from "./judge.ts";
import { isClearInversion, listPairs, type Pair } from "./pair.ts";
import { drawPopulation, NODE_BANDS, WORKLOAD_KINDS } from "./population.ts";
import { shrink } from "./shrink.ts";
import { addToTally, emptyTally, type Tally } from "./tally.ts";

export interface Slice extends Tally {
  name: string;
}

export interface Rates {
  total: Tally;
  byNodeSize: Slice[];
  byKind: Slice[];
}

export interface Search {
  formula: Formula;
  rates: Rates;
  /** Absent if no inversion was a clear one. */
  smallest?: Pair;
}

const ENOUGH_PAIRS = 2000;

/** Judges the seed's population under one formula, and shrinks what it finds. */
export function search(formula: Formula, seed: number, samples: number): Search {
  const total = emptyTally();
  const byNodeSize = emptySlices(NODE_BANDS);
  const byKind = emptySlices(WORKLOAD_KINDS);
  const pairs: Pair[] = [];
  for (const sample of drawPopulation(seed, samples)) {
    const judgement = judgeSample(sample, formula);
    for (const tally of [total, byNodeSize.get(sample.band), byKind.get(sample.kind)]) {
      if (tally) addToTally(tally, judgement);
    }
    if (judgement.request.outcome === "inverted" && pairs.length < ENOUGH_PAIRS)
      pairs.push(...listPairs(sample).filter((pair) => isClearInversion(pair, formula)));
  }
  return {
    formula,
    rates: { total, byNodeSize: [...byNodeSize.values()], byKind: [...byKind.values()] },
    smallest: shrink(pairs, formula),
  };
}

function emptySlices<Key extends { name: string }>(keys: readonly Key[]): Map<Key, Slice> {
  return new Map(keys.map((key) => [key, { name: key.name, ...emptyTally() }]));
}
