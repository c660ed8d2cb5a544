import { legacy } from "../../../kubernetes/formulas/legacy.ts";
import { groupBy } from "../../../util/group-by.ts";
import { formatBytes, GiB } from "../../../util/quantity.ts";
import {
  forEachOf,
  gainOf,
  MEASURES,
  type Measure,
  type Measured,
  RANKED_MEASURES,
  type RankedMeasure,
  type Series,
  SHARES,
} from "./measures.ts";
import { census, type Estimate, estimateCount, estimateMean, estimateShare } from "./statistics.ts";

/** The difference between two formulas on the same runaways. */
export interface Difference extends Estimate {
  /** `unclear` if the interval includes 0. `same` if the formulas are equal on every runaway. */
  direction: "better" | "worse" | "same" | "unclear";
  /** The number of runaways on which the formula is better than the other one. */
  betterOn: number;
  worseOn: number;
}

export interface FormulaMeasures {
  formula: string;
  measures: Record<Measure, Estimate & { againstLegacy: Difference }>;
}

export interface Comparison {
  name: string;
  runaways: number;
  formulas: FormulaMeasures[];
}

/** A sample has independent, generated runaways. A census has every possible runaway of a cluster. */
export type Coverage = "sample" | "census";

export function compareFormulas(name: string, { runaways, byFormula }: Measured, coverage: Coverage): Comparison {
  const baseline = byFormula.get(legacy);
  if (!baseline) throw new Error("legacy was not measured");
  const estimatorOf = (measure: Measure): ((values: number[]) => Estimate) =>
    coverage === "census"
      ? census
      : SHARES.includes(measure)
        ? estimateShare
        : measure === "bytesKilled"
          ? estimateMean
          : estimateCount;
  return {
    name,
    runaways: runaways.length,
    formulas: [...byFormula].map(([formula, series]) => ({
      formula: formula.name,
      measures: forEachOf(MEASURES, (measure) => ({
        ...estimatorOf(measure)(series[measure]),
        againstLegacy: differenceOf(measure, series, baseline, coverage),
      })),
    })),
  };
}

function differenceOf(measure: Measure, series: Series, baseline: Series, coverage: Coverage): Difference {
  const changes = series[measure].map((value, index) => value - (baseline[measure][index] as number));
  const { mean, interval } = coverage === "census" ? census(changes) : estimateMean(changes);
  const betterOn = changes.filter((change) => gainOf(measure, change) > 0).length;
  const worseOn = changes.filter((change) => gainOf(measure, change) < 0).length;
  const [low, high] = coverage === "census" ? [mean, mean] : (interval ?? [0, 0]);
  const clear = gainOf(measure, mean) > 0 ? "better" : "worse";
  const direction = betterOn + worseOn === 0 ? "same" : low > 0 || high < 0 ? clear : "unclear";
  return { mean, interval, direction, betterOn, worseOn };
}

/**
 * A formula's rank is 1, plus the number of formulas that are clearly better. Differences that could be chance do not
 * count.
 */
export function rankFormulas({ byFormula }: Measured): Record<RankedMeasure, number>[] {
  const all = [...byFormula.values()];
  return all.map((series) =>
    forEachOf(
      RANKED_MEASURES,
      (measure) =>
        1 + all.filter((other) => differenceOf(measure, other, series, "sample").direction === "better").length,
    ),
  );
}

/** Machines of the same type differ by a few pages of memory, so sizes are rounded to whole Gi. */
export function compareBySize(measured: Measured, coverage: Coverage): Comparison[] {
  return splitBy(measured, ({ capacityBytes }) => Math.round(capacityBytes / GiB) * GiB).map(([bytes, part]) =>
    compareFormulas(formatBytes(bytes), part, coverage),
  );
}

/** The shape with one process comes first. The shapes with workers follow, from the largest workers down. */
export function compareByShape(measured: Measured, coverage: Coverage): Comparison[] {
  return splitBy(measured, ({ shape }) => -(shape.workerBytes ?? Number.MAX_SAFE_INTEGER)).map(([, part]) =>
    compareFormulas(part.runaways[0]?.shape.name ?? "", part, coverage),
  );
}

function splitBy(
  { runaways, byFormula }: Measured,
  keyOf: (runaway: Measured["runaways"][number]) => number,
): [number, Measured][] {
  return [...groupBy(runaways.entries(), ([, runaway]) => keyOf(runaway))]
    .sort(([a], [b]) => a - b)
    .map(([key, entries]) => {
      const partOf = (series: Series): Series =>
        forEachOf(MEASURES, (measure) => entries.map(([index]) => series[measure][index] as number));
      const parts = new Map([...byFormula].map(([formula, series]) => [formula, partOf(series)]));
      return [key, { runaways: entries.map(([, runaway]) => runaway), byFormula: parts }];
    });
}
