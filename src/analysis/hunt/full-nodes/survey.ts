import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { legacy } from "../../../kubernetes/formulas/legacy.ts";
import { GiB } from "../../../util/quantity.ts";
import type { Cluster } from "./cluster-nodes.ts";
import {
  type Comparison,
  type Coverage,
  compareByShape,
  compareBySize,
  compareFormulas,
  rankFormulas,
} from "./compare.ts";
import { type Choices, DEFAULT_CHOICES, generateNodes } from "./generated-nodes.ts";
import { type Measured, measureNodes, type RankedMeasure } from "./measures.ts";
import { DEFAULT_FILLING } from "./population-node.ts";

/** The generated nodes with one choice changed. */
export interface Variation extends Comparison {
  choices: Choices;
  byShape: Comparison[];
  /** In the order of `formulas`. */
  ranks: Record<RankedMeasure, number>[];
}

/** The same runaways, where a formula that follows usage has seen only a share of their growth. */
export interface StaleUsage {
  seenShare: number;
  /** The names of the formulas that follow usage. */
  formulas: string[];
  byShape: Comparison[];
}

/** All of it is predicted. `legacy` is always the first formula. */
export interface FullNodes {
  population: "generated" | "manifests";
  nodes: number;
  caveat: string;
  total: Comparison;
  byNodeSize: Comparison[];
  byShape: Comparison[];
  /** The first variation has the default choices. The list is empty for a user's cluster. */
  variations: Variation[];
  /** Empty unless a formula follows usage. */
  staleUsage: StaleUsage[];
  leftOut: Cluster["leftOut"];
  exemptRunaways: number;
}

const VARIATIONS: Record<string, Partial<Choices>> = {
  "4 processes": { processes: 4 },
  "16 processes": { processes: 16 },
  "no BestEffort": { bestEffortShare: 0 },
  "10% BestEffort": { bestEffortShare: 0.1 },
  "60% BestEffort": { bestEffortShare: 0.6 },
  "unscaled pods": { scalesLargePods: false },
  "busy nodes": { fullness: 0.8 },
  "native sidecars": { hasSidecars: true },
  "runaways with limits": { limitsRunaway: true },
  "a burst just past full": { overshootBytes: GiB },
  "half a rollout": { isHalfRolledOut: true },
};

const SEEN_SHARES = [0.5, 0.1, 0.01, 0];

const GENERATED_CAVEAT =
  "Pods are fitted to one real cluster (Mass Open Cloud, June 2021). Packing, process counts and runaways are made up (docs/hunt.md), and the intervals cover only the sampling error.";
const CLUSTER_CAVEAT =
  "Every container that could fill its node is tried once in each shape, so nothing is sampled and there are no intervals. Process sizes are estimated as in an audit (docs/hunt.md).";

export function withLegacyFirst(formulas: readonly Formula[]): Formula[] {
  return [...new Set([legacy, ...formulas])];
}

export function surveyGenerated(
  formulas: readonly Formula[],
  seed: number,
  nodes: number,
  filling = DEFAULT_FILLING,
): FullNodes {
  const defaults = { ...DEFAULT_CHOICES, ...filling };
  const measureWith = (choices: Choices, seenShare?: number): Measured =>
    measureNodes(generateNodes(seed, nodes, choices), withLegacyFirst(formulas), seenShare);
  const variationOf = (name: string, choices: Choices, measured = measureWith(choices)): Variation => ({
    ...compareFormulas(name, measured, "sample"),
    choices,
    byShape: compareByShape(measured, "sample"),
    ranks: rankFormulas(measured),
  });
  const measured = measureWith(defaults);
  const variations = [
    variationOf("default", defaults, measured),
    ...Object.entries(VARIATIONS).map(([name, change]) => variationOf(name, { ...defaults, ...change })),
  ];
  return {
    population: "generated",
    nodes: measured.runaways.length,
    caveat: GENERATED_CAVEAT,
    ...breakDown(measured, "sample"),
    variations,
    staleUsage: surveyStale(formulas, (share) => measureWith(defaults, share), "sample"),
    leftOut: [],
    exemptRunaways: 0,
  };
}

export function surveyCluster(formulas: readonly Formula[], { nodes, ...omissions }: Cluster): FullNodes {
  const measureAt = (seenShare: number): Measured => measureNodes(nodes, withLegacyFirst(formulas), seenShare);
  return {
    population: "manifests",
    nodes: nodes.length,
    caveat: CLUSTER_CAVEAT,
    ...breakDown(measureAt(1), "census"),
    variations: [],
    staleUsage: surveyStale(formulas, measureAt, "census"),
    ...omissions,
  };
}

function surveyStale(
  formulas: readonly Formula[],
  measureAt: (seenShare: number) => Measured,
  coverage: Coverage,
): StaleUsage[] {
  const names = formulas.flatMap(({ name, followsUsage }) => (followsUsage ? name : []));
  return (names.length > 0 ? SEEN_SHARES : []).map((seenShare) => ({
    seenShare,
    formulas: names,
    byShape: compareByShape(measureAt(seenShare), coverage),
  }));
}

function breakDown(measured: Measured, coverage: Coverage): Pick<FullNodes, "total" | "byNodeSize" | "byShape"> {
  return {
    total: compareFormulas("all", measured, coverage),
    byNodeSize: compareBySize(measured, coverage),
    byShape: compareByShape(measured, coverage),
  };
}
