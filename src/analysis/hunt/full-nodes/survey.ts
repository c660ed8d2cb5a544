import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { legacy } from "../../../kubernetes/formulas/legacy.ts";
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

/** The generated nodes with one choice changed. */
export interface Variation extends Comparison {
  choices: Choices;
  /** In the order of `formulas`. */
  ranks: Record<RankedMeasure, number>[];
}

/** All of it is predicted. `legacy` is always the first formula. */
export interface FullNodes {
  population: "generated" | "manifests";
  nodes: number;
  caveat: string;
  total: Comparison;
  byNodeSize: Comparison[];
  byShape: Comparison[];
  /** The first has the default choices. There are none for a user's cluster. */
  variations: Variation[];
  leftOut: Cluster["leftOut"];
}

const VARIATIONS: Record<string, Partial<Choices>> = {
  "4 processes": { processes: 4 },
  "16 processes": { processes: 16 },
  "no BestEffort": { bestEffortShare: 0 },
  "10% BestEffort": { bestEffortShare: 0.1 },
  "60% BestEffort": { bestEffortShare: 0.6 },
  "unscaled pods": { scalesLargePods: false },
};

const GENERATED_CAVEAT =
  "Pods are fitted to one real cluster (Mass Open Cloud, June 2021). Packing, process counts and runaways are made up (docs/hunt.md), and the intervals cover sampling alone.";
const CLUSTER_CAVEAT =
  "Every possible runaway counts once in each shape, so there is no sampling and no interval. Each node is taken at the estimates that an audit uses (docs/hunt.md).";

export function withLegacyFirst(formulas: readonly Formula[]): Formula[] {
  return [...new Set([legacy, ...formulas])];
}

export function surveyGenerated(formulas: readonly Formula[], seed: number, nodes: number): FullNodes {
  const measureWith = (choices: Choices): Measured =>
    measureNodes(generateNodes(seed, nodes, choices), withLegacyFirst(formulas));
  const variationOf = (name: string, choices: Choices, measured = measureWith(choices)): Variation => ({
    ...compareFormulas(name, measured, "sample"),
    choices,
    ranks: rankFormulas(measured),
  });
  const measured = measureWith(DEFAULT_CHOICES);
  const variations = [
    variationOf("default", DEFAULT_CHOICES, measured),
    ...Object.entries(VARIATIONS).map(([name, change]) => variationOf(name, { ...DEFAULT_CHOICES, ...change })),
  ];
  const parts = breakDown(measured, "sample");
  return { population: "generated", nodes, caveat: GENERATED_CAVEAT, ...parts, variations, leftOut: [] };
}

export function surveyCluster(formulas: readonly Formula[], { nodes, leftOut }: Cluster): FullNodes {
  const parts = breakDown(measureNodes(nodes, withLegacyFirst(formulas)), "census");
  return { population: "manifests", nodes: nodes.length, caveat: CLUSTER_CAVEAT, ...parts, variations: [], leftOut };
}

function breakDown(measured: Measured, coverage: Coverage): Pick<FullNodes, "total" | "byNodeSize" | "byShape"> {
  return {
    total: compareFormulas("all", measured, coverage),
    byNodeSize: compareBySize(measured, coverage),
    byShape: compareByShape(measured, coverage),
  };
}
