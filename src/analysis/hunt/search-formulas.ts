import type { Say } from "../../input/diagnostics.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { readCluster } from "./full-nodes/cluster-nodes.ts";
import { DEFAULT_CHOICES, generateNodes } from "./full-nodes/generated-nodes.ts";
import { type FullNodes, surveyCluster, surveyGenerated } from "./full-nodes/survey.ts";
import { readCandidates, type Tuning, type TuningPopulation, tune } from "./full-nodes/tuning.ts";
import { checkHuntOptions, type HuntOptions, LARGEST_SEED } from "./hunt-options.ts";
import { type Search, search } from "./search.ts";

export interface Searches {
  seed: number;
  samples: number;
  fullNodes: FullNodes;
  tuning?: Tuning;
  searches: Search[];
}

/** This many of the best tuned formulas are reported beside the formulas that have no range. */
const TUNED_IN_REPORT = 2;

/**
 * The search blocks the event loop, so a caller should install its signal handlers only after this returns.
 * `concludeHunt` comes next.
 */
export async function searchFormulas(options: HuntOptions, say: Say): Promise<Searches> {
  const { seed, samples, nodes, filling } = checkHuntOptions(options);
  const { fixed, candidates } = readCandidates(options.formula ?? []);
  const cluster = options.manifests?.length ? await readCluster(options.manifests, options, say, filling) : undefined;
  const choices = { ...DEFAULT_CHOICES, ...filling };
  const secondSeed = seed === LARGEST_SEED ? 0 : seed + 1;
  const population: TuningPopulation = cluster ?? {
    nodes: generateNodes(seed, nodes, choices),
    second: { seed: secondSeed, nodes: generateNodes(secondSeed, nodes, choices) },
  };
  const tuning = candidates.length > 0 ? tune(candidates, fixed, population) : undefined;
  const best = (tuning?.ranking ?? [])
    .slice(0, TUNED_IN_REPORT)
    .flatMap(({ formula }) => candidates.filter(({ name }) => name === formula));
  const chosen = [...fixed, ...best];
  const formulas: Formula[] = chosen.length > 0 ? chosen : [legacy];
  return {
    seed,
    samples,
    fullNodes: cluster ? surveyCluster(formulas, cluster) : surveyGenerated(formulas, seed, nodes, filling),
    ...(tuning && { tuning }),
    searches: formulas.map((formula) => search(formula, seed, samples)),
  };
}
